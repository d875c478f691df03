"""Features on disk, so that retraining need not open an image or run a backbone again."""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

Arrays = Mapping[str, NDArray[Any]]

# The folder is measured each time a process has written this share of the cap.
SLACK = 0.05


class FeatureCache:
    """An LRU cache with one safetensors file for each image and recipe, capped at `max_bytes`.

    A recipe is a string that names the weights and the preprocessing; a key is a short name for the image.
    Files appear by renaming and a damaged one counts as absent, so processes need no lock, may be killed,
    and survive the folder's deletion.
    Each writer beyond the first can take the folder over its cap by `SLACK`.
    """

    def __init__(self, folder: Path, max_bytes: int, prefix: str = "") -> None:
        self.folder = folder
        self.max_bytes = max_bytes
        self._room = 0  # Bytes that may be written before the folder is measured again.
        self._prefix = prefix
        self._variants: dict[str, FeatureCache] = {}

    def variant(self, name: str) -> "FeatureCache":
        """The same folder and cap, with entries of its own, for the same images decoded in another way."""
        return self._variants.setdefault(name, FeatureCache(self.folder, self.max_bytes, f"{name}: "))

    def get(self, recipe: str, key: str) -> Arrays | None:
        path = self._path(recipe, key)
        try:
            arrays = safetensors.numpy.load(path.read_bytes())
            os.utime(path)
        except (FileNotFoundError, SafetensorError):
            return None
        return arrays

    def put(self, recipe: str, key: str, arrays: Arrays) -> None:
        """Store C-contiguous arrays, which callers reduce to float16 or less."""
        content = safetensors.numpy.save(dict(arrays))
        if len(content) > self.max_bytes:
            return
        if len(content) > self._room:
            self._room = max(len(content), int(self.max_bytes * SLACK))
            self._shrink_to(self.max_bytes - self._room)
        self._room -= len(content)
        path = self._path(recipe, key)
        partial = path.with_name(f"{quote(key, safe='')}.{uuid.uuid4().hex}.partial")
        # Someone may delete the folder at any moment, which only costs this entry.
        with contextlib.suppress(FileNotFoundError):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content)
            partial.replace(path)

    def get_or_set(self, recipe: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.get(recipe, key)) is None:
            self.put(recipe, key, arrays := compute())
        return arrays

    def keep_only(self, wanted: Callable[[set[str]], set[str]]) -> None:
        """Delete every file but those of the keys that `wanted` picks. It is given some keys at a time."""
        for shard in self.folder.glob("??"):
            keys = {path: unquote(path.name.rsplit(".", 2)[0]) for path in shard.glob("*")}
            kept = wanted(set(keys.values())) if keys else set()
            for path, key in keys.items():
                if key not in kept:
                    path.unlink(missing_ok=True)

    def _path(self, recipe: str, key: str) -> Path:
        shard, made = (hashlib.sha256(text.encode()).hexdigest() for text in (key, self._prefix + recipe))
        return self.folder / shard[:2] / f"{quote(key, safe='')}.{made[:32]}.safetensors"

    def _shrink_to(self, size: int) -> None:
        """Delete the oldest files, among them the partial ones that killed processes left."""
        entries = []
        for path in self.folder.glob("??/*"):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(entry[1] for entry in entries) - size
        for _, length, path in sorted(entries):
            if excess <= 0:
                return
            path.unlink(missing_ok=True)
            excess -= length
