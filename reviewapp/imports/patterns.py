"""Patterns such as {model}/{configuration}_{view}, which name the pieces of the end of a path."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from reviewapp.base.refusals import Refused
from reviewapp.imports.plan import ImportOptions, Report

# Each can try every split of a name, so their number bounds the time that one path takes.
MAX_WILDCARDS = 4


def reader(
    options: ImportOptions, report: Report, *, fields: Sequence[str], greedy: str
) -> Callable[[str], dict[str, str] | None]:
    """A function from a path to the fields that the import's pattern finds in it: none, without a pattern.

    A path that does not fit is refused in the report, and gives None. Where a separator could belong to
    either of two fields, the `greedy` one takes it.
    """
    if not options.pattern:
        return lambda path: {}
    # Paths are stored in Unicode NFC, while macOS types accents as separate characters.
    pattern = unicodedata.normalize("NFC", options.pattern).strip("/")
    expression = _compile(pattern, fields, greedy)

    def read(path: str) -> dict[str, str] | None:
        suffix = PurePosixPath(path).suffix
        name = path if PurePosixPath(pattern).suffix.lower() == suffix.lower() else path.removesuffix(suffix)
        tail = [options.origin, *name.split("/")][-pattern.count("/") - 1 :]
        if found := expression.fullmatch("/".join(tail)):
            return found.groupdict()
        report.refuse(path, f"does not fit the pattern {options.pattern}")
        return None

    return read


def _compile(pattern: str, fields: Sequence[str], greedy: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{[^{}]*\}|\*+)", pattern)
    names = [piece[1:-1] for piece in pieces[1::2] if piece.startswith("{")]
    if not names or not set(names) <= set(fields) or len(set(names)) < len(names):
        allowed = " or ".join(f"{{{field}}}" for field in fields)
        raise Refused(f"A pattern uses {allowed}, each at most once, and * for the rest.")
    if any(len(re.findall(r"\{|\*+", part)) > MAX_WILDCARDS for part in pattern.split("/")):
        raise Refused(f"A pattern has at most {MAX_WILDCARDS} fields and stars between two slashes.")

    def translate(index: int, piece: str) -> str:
        if index % 2 == 0:
            return re.escape(piece)
        name = piece[1:-1]
        return f"(?P<{name}>[^/]+{'' if name == greedy else '?'})" if piece.startswith("{") else "[^/]*?"

    return re.compile("".join(translate(*piece) for piece in enumerate(pieces)), re.IGNORECASE)
