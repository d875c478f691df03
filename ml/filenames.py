"""Names for files that are called after images, whose own names may be as long as a file system allows."""

import hashlib
import json
from pathlib import Path

# For one folder or file, on Linux and macOS.
MAX_BYTES = 255
LONG_NAMES = "long-names.json"
_MARK_DIGITS = 12


def mark(text: str) -> str:
    """A hash suffix that keeps a name unique once it has been cut or altered."""
    return "~" + hashlib.sha256(text.encode()).hexdigest()[:_MARK_DIGITS]


def fitted(name: str, suffix: str = "") -> str:
    if len((name + suffix).encode()) <= MAX_BYTES:
        return name + suffix
    ending = mark(name) + suffix
    return name.encode()[: MAX_BYTES - len(ending.encode())].decode(errors="ignore") + ending


class Folder:
    """A folder that is being written. On leaving, LONG_NAMES gets the full name of each file that was cut."""

    def __init__(self, root: Path) -> None:
        self._root, self._full_names = root, dict[str, str]()

    def __enter__(self) -> "Folder":
        return self

    def path(self, image: str, suffix: str) -> Path:
        """Where to write the file for the image with this relative path. Its folder exists."""
        *folders, name = image.split("/")
        cut = "/".join([*map(fitted, folders), fitted(name, suffix)])
        if cut != image + suffix:
            self._full_names[cut] = image + suffix
        (self._root / cut).parent.mkdir(parents=True, exist_ok=True)
        return self._root / cut

    def __exit__(self, *_: object) -> None:
        if self._full_names:
            listing = json.dumps(self._full_names, indent=1, ensure_ascii=False)
            (self._root / LONG_NAMES).write_text(listing, encoding="utf-8")
