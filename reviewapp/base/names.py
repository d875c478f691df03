"""Which characters the name of a file, a group or a class may hold."""

import re

# Controls, line breaks, lone surrogates, and the overrides and isolates that reorder the text around a name.
# `str.isprintable` would also refuse no-break spaces, and the joiners and marks that Persian and Hindi need.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def is_printable(name: str) -> bool:
    return not _UNPRINTABLE.search(name)


def printable(name: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", name)
