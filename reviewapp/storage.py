"""Where images and models are kept. By default that is a folder, in which a file is whole or absent."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection

PARTIAL = ".partial"
DELETION_LOCK = int.from_bytes(b"delete")


class FolderStorage(FileSystemStorage):
    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        # Names are content hashes or random, so a second write to one repeats the first.
        return name

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=target.parent, suffix=PARTIAL)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(content.chunks())
                file.flush()
                os.fsync(file.fileno())
            Path(partial).replace(target)
        finally:
            Path(partial).unlink(missing_ok=True)
        return name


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


@contextmanager
def nothing_deleted() -> Iterator[None]:
    """For a backup, which must find every file that its rows name. It waits for deletions under way."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [DELETION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [DELETION_LOCK])


@contextmanager
def deleting() -> Iterator[bool]:
    """Whether files may be deleted now. If so, no backup starts until the block ends."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock_shared(%s)", [DELETION_LOCK])
        (allowed,) = cursor.fetchone()
        try:
            yield allowed
        finally:
            if allowed:
                cursor.execute("SELECT pg_advisory_unlock_shared(%s)", [DELETION_LOCK])
