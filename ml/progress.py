"""The progress callback that long-running functions take."""

from collections.abc import Callable

# (what is being done, steps done, steps in all). The callback may raise to cancel the work.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The default callback, which does nothing."""


def part_of(progress: Progress, start: int, total: int) -> Progress:
    """The callback for a piece of work that begins `start` steps into `total`."""
    return lambda stage, done, _: progress(stage, start + done, total)
