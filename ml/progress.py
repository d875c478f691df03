"""The progress callback that long-running functions take."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

T = TypeVar("T")

# (what is being done, steps done, steps in all). The callback may raise to cancel the work.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """The default callback, which does nothing."""


def tracked(items: Collection[T], stage: str, progress: Progress) -> Iterator[T]:
    """Yield the items, and report how many are done before each."""
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item


def part_of(progress: Progress, start: int, total: int) -> Progress:
    """The callback for a piece of work that begins `start` steps into `total`."""
    return lambda stage, done, _: progress(stage, start + done, total)
