"""What a claim may be called, whether its reference comes from the API, a table or a path."""

import unicodedata

from ml import filenames
from reviewapp.base import names

MAX_REFERENCE = 200
RULE = f"reference is 1 to {MAX_REFERENCE} characters, without line breaks or other control characters"


def normalised(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def is_valid(reference: str) -> bool:
    return 0 < len(reference) <= MAX_REFERENCE and names.is_printable(reference)


def from_path(text: str) -> str:
    """A photo is not left out for what its folder is called. Two such names never give one reference."""
    if is_valid(reference := normalised(text)):
        return reference
    mark = filenames.mark(text)
    return names.printable(reference)[: MAX_REFERENCE - len(mark)] + mark
