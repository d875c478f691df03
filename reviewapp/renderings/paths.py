"""Reads the car model, view and configuration out of a rendering's path."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import PurePosixPath

from reviewapp.imports.plan import Place
from reviewapp.refusals import Refused

FIELDS = ("model", "view", "configuration")
# Each can try every split of a name, so their number bounds the time that one path takes.
MAX_WILDCARDS = 4


def reader(pattern: str, *, origin: str) -> Callable[[str], Place | None]:
    """A function from a path to its place, or to None if it does not fit the pattern."""
    # Paths are composed, while macOS names folders with their accents apart.
    pattern, origin = unicodedata.normalize("NFC", pattern), unicodedata.normalize("NFC", origin)
    expression = _compile(pattern) if pattern else None

    def place(path: str) -> Place | None:
        file = PurePosixPath(path)
        folders = file.parent.parts or (origin or "main",)
        if expression is None:
            return Place(family="/".join(folders[:-1]), scope=folders[-1], group=file.stem)
        name = (
            path
            if PurePosixPath(pattern).suffix.lower() == file.suffix.lower()
            else path.removesuffix(file.suffix)
        )
        depth = pattern.strip("/").count("/") + 1
        found = expression.fullmatch("/".join([origin, *name.split("/")][-depth:]))
        if found is None:
            return None
        parts = {"model": "", "view": folders[-1], "configuration": file.stem} | found.groupdict()
        return Place(family=parts["model"], scope=parts["view"], group=parts["configuration"])

    return place


def _compile(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{[^{}]*\}|\*+)", pattern.strip("/"))
    wildcards = pieces[1::2]
    names = [piece[1:-1] for piece in wildcards if piece.startswith("{")]
    if not names or not set(names) <= set(FIELDS) or len(set(names)) < len(names):
        raise Refused(
            "A pattern uses {model}, {view} or {configuration}, each at most once, and * for the rest."
        )
    if any(len(re.findall(r"\{|\*+", part)) > MAX_WILDCARDS for part in pattern.split("/")):
        raise Refused(f"A pattern has at most {MAX_WILDCARDS} fields and stars between two slashes.")

    def translate(index: int, piece: str) -> str:
        if index % 2 == 0:
            return re.escape(piece)
        # Views are often called exterior_front, so where a separator could go either way the view takes it.
        lazy = "" if piece == "{view}" else "?"
        return f"(?P<{piece[1:-1]}>[^/]+{lazy})" if piece.startswith("{") else "[^/]*?"

    return re.compile("".join(translate(*piece) for piece in enumerate(pieces)), re.IGNORECASE)
