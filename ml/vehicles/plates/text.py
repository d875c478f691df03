"""Normalising and comparing plate texts. The web process imports this, so it loads no network."""

import unicodedata
from difflib import SequenceMatcher

# Cyrillic, then Greek, capitals that are drawn like a Latin one.
_LATIN = str.maketrans("АВЕКМНОРСТУХІЈЅ" + "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEKMHOPCTYXIJS" + "ABEZHIKMNOPTYX")  # noqa: RUF001
_FOLDED = str.maketrans("OI", "01")


def normalise(text: str) -> str:
    """Only the letters and digits, in upper case, with Latin for whatever looks Latin."""
    characters = unicodedata.normalize("NFKC", text).upper().translate(_LATIN)
    return "".join(character for character in characters if character.isalnum())


def key(text: str, *, strict: bool = False) -> str:
    """Two plates match when their keys are equal and not empty. Unless strict, O is 0 and I is 1."""
    return normalise(text) if strict else normalise(text).translate(_FOLDED)


def marked(text: str, other: str, *, strict: bool = False) -> list[tuple[str, bool]]:
    """The normalised characters of `text`, each with whether `other` lacks it at that place."""
    ours, theirs = key(text, strict=strict), key(other, strict=strict)
    if len(ours) == len(theirs) and sum(a != b for a, b in zip(ours, theirs, strict=True)) <= 2:
        # Aligning would explain 1123 against 1223 as a shift, and mark the wrong place.
        same = {place for place, character in enumerate(ours) if character == theirs[place]}
    else:
        blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        same = {place for start, _, size in blocks for place in range(start, start + size)}
    return [(character, place not in same) for place, character in enumerate(normalise(text))]
