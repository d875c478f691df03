"""Failures that the person at the terminal can put right."""


class SetupError(Exception):
    """Shown as one line, without a traceback: the message says what is wrong and what to do."""
