"""Which class a part becomes in a mirror."""

import re
from collections.abc import Mapping

PAIRS = {"left": "right", "lh": "rh", "l": "r"}
OPPOSITE = PAIRS | {right: left for left, right in PAIRS.items()}


def flip_pairs(names: Mapping[int, str]) -> dict[int, int] | None:
    """Each left or right class, mapped to its opposite. None if the names do not show that flips are safe.

    That is the case if a class lacks its opposite, or if no name has a side: they may be in another language.
    """
    words = {
        value: tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
        for value, name in names.items()
    }
    values = {name: value for value, name in words.items()}
    found = {}
    for value, name in words.items():
        mirrored = tuple(OPPOSITE.get(word, word) for word in name)
        if mirrored not in values:
            return None
        if mirrored != name:
            found[value] = values[mirrored]
    return found if found and all(found[twin] == value for value, twin in found.items()) else None
