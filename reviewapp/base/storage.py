"""Where images and models are kept. By default that is a folder, in which a file is whole or absent."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from reviewapp.base import locks

PARTIAL = ".partial"


class FolderStorage(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        # Names are content hashes or random, so a second write to one repeats the first.
        return name

    def _save(self, name: str, content: File) -> str:
        self.put(name, content.chunks(2**20))
        self.settle([name])
        return name

    def put(self, name: str, chunks: Iterable[bytes]) -> None:
        target = self.path(name)
        folder = Path(target).parent
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=folder, suffix=PARTIAL)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            Path(partial).replace(target)
        except BaseException:
            Path(partial).unlink(missing_ok=True)
            raise

    def settle(self, names: Iterable[str]) -> None:
        # Every folder above too: any of them may be new, and whoever made it may have been killed since.
        holding = {name.rpartition("/")[0] for name in names}
        folders = {above for name in holding for above in (PurePosixPath(name), *PurePosixPath(name).parents)}
        for folder in folders:
            descriptor = os.open(Path(self.location, folder), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def put(name: str, data: bytes) -> None:
    """Like saving, but until `settle` a power cut may take the file away."""
    if isinstance(default_storage, FolderStorage):
        default_storage.put(name, [data])
    else:
        default_storage.save(name, ContentFile(data))


def settle(names: Iterable[str]) -> None:
    """Make these files outlast a power cut, with one sync for each folder. In a bucket they do already."""
    if isinstance(default_storage, FolderStorage):
        default_storage.settle(names)


def read_part(name: str, offset: int, size: int) -> bytes:
    if size == 0:
        return b""
    if isinstance(default_storage, FolderStorage):
        with default_storage.open(name) as file:
            file.seek(offset)
            return bytes(file.read(size))
    # Opening it would download all of it.
    bucket: Any = default_storage.bucket  # type: ignore[attr-defined]
    span = f"bytes={offset}-{offset + size - 1}"
    return bytes(bucket.meta.client.get_object(Bucket=bucket.name, Key=name, Range=span)["Body"].read())


def _listed(folder: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []


def walk(folder: str) -> Iterator[str]:
    """The names of all files under a folder."""
    folders, files = _listed(folder)
    yield from (f"{folder}/{name}" for name in files)
    for name in folders:
        yield from walk(f"{folder}/{name}")


def delete_tree(folder: str) -> None:
    folders, files = _listed(folder)
    for name in folders:
        delete_tree(f"{folder}/{name}")
    for name in files:
        default_storage.delete(f"{folder}/{name}")
    default_storage.delete(folder)


def nothing_deleted() -> AbstractContextManager[bool]:
    """For a backup, which must find every file that its rows name. It waits for deletions under way."""
    return locks.held("deletion")


def deleting() -> AbstractContextManager[bool]:
    """Whether files may be deleted now. If so, no backup starts until the block ends."""
    return locks.held("deletion", shared=True, wait=False)
