"""Reads the car model, view and configuration out of a rendering's path."""

from collections.abc import Callable
from pathlib import PurePosixPath

from reviewapp.imports import patterns
from reviewapp.imports.plan import Place

FIELDS = ("model", "view", "configuration")


def reader(pattern: str, *, origin: str) -> Callable[[str], Place | None]:
    """A function from a path to its place, or to None if it does not fit the pattern."""
    # Views are often called exterior_front.
    read = patterns.reader(pattern, origin=origin, fields=FIELDS, greedy="view") if pattern else None

    def place(path: str) -> Place | None:
        file = PurePosixPath(path)
        folders = file.parent.parts or (origin or "main",)
        if read is None:
            return Place(family="/".join(folders[:-1]), scope=folders[-1], group=file.stem)
        if (found := read(path)) is None:
            return None
        parts = {"model": "", "view": folders[-1], "configuration": file.stem} | found
        return Place(family=parts["model"], scope=parts["view"], group=parts["configuration"])

    return place
