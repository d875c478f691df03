"""Where originals and their browser copies are kept."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import PIL.Image
from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage
from numpy.typing import NDArray

from ml import memory_budget
from reviewapp.base import storage
from reviewapp.images import backdrops, decoding
from reviewapp.images.backdrops import Backdrop
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project

THUMBNAIL = 480
# Subfolders whose files are made again on demand.
REBUILT = THUMBNAILS, CONVERTED = "thumbnails", "converted"
# Stands before each of those files. Raise it when images are shown differently, and they are made again.
COPY_FORMAT = b"copy 2\n"


def name(project: Project, subfolder: str, sha256: str) -> str:
    return f"{project.folder}/{subfolder}/{sha256[:2]}/{sha256}"


def _read(stored: str) -> bytes:
    with default_storage.open(stored) as file:
        return bytes(file.read())


def store(project: Project, sha256: str, file: File) -> None:
    stored = name(project, "originals", sha256)
    if default_storage.exists(stored):
        settle(project, [sha256])
    else:
        default_storage.save(stored, file)


def put(project: Project, sha256: str, data: bytes) -> None:
    """Store one original of many. No row may name it before `settle`."""
    stored = name(project, "originals", sha256)
    if not default_storage.exists(stored):
        storage.put(stored, data)


def settle(project: Project, hashes: Iterable[str]) -> None:
    storage.settle(name(project, "originals", sha256) for sha256 in hashes)


def original(project: Project, sha256: str) -> bytes:
    return _read(name(project, "originals", sha256))


def keep(project: Project, subfolder: str, sha256: str, data: bytes) -> None:
    """Store something that was made from an image, in place of what was made before."""
    default_storage.save(name(project, subfolder, sha256), ContentFile(data))


def derived(project: Project, subfolder: str, sha256: str) -> bytes:
    return _read(name(project, subfolder, sha256))


def _counted_original(project: Project, sha256: str) -> bytes:
    with default_storage.open(name(project, "originals", sha256)) as file:
        memory_budget.take(file.size)
        return bytes(file.read())


@memory_budget.limited
def upright(
    project: Project, sha256: str, longest: int, backdrop: Backdrop = backdrops.chequered
) -> PIL.Image.Image:
    return decoding.upright(_counted_original(project, sha256), longest, backdrop)


def pixels(
    project: Project, sha256: str, longest: int, backdrop: Backdrop = backdrops.white
) -> NDArray[np.uint8]:
    """(height, width, 3), upright. Networks that learned from photos know a cut-out car best on white."""
    return np.array(upright(project, sha256, longest, backdrop))


def for_browser(project: Project, sha256: str, *, thumbnail: bool) -> tuple[bytes | File, str]:
    """Content and its type, upright and without metadata. A converted copy is kept for next time.

    Large content comes as an open file, so that it takes no memory while it is sent.
    """
    stored = name(project, THUMBNAILS if thumbnail else CONVERTED, sha256)
    return _kept(stored) or _converted(project, sha256, stored, THUMBNAIL if thumbnail else None)


def _kept(stored: str) -> tuple[bytes | File, str] | None:
    if not default_storage.exists(stored):
        return None
    file = default_storage.open(stored)
    is_current = file.read(len(COPY_FORMAT)) == COPY_FORMAT
    if is_current and file.size > memory_budget.NEGLIGIBLE:
        return file, decoding.COPY_TYPE
    with file:
        return (bytes(file.read()), decoding.COPY_TYPE) if is_current else None


@memory_budget.limited
def _converted(project: Project, sha256: str, stored: str, longest: int | None) -> tuple[bytes | File, str]:
    # Another request may have made it while this one waited for memory.
    if kept := _kept(stored):
        return kept
    source = _counted_original(project, sha256)
    data, content_type = decoding.for_browser(source, longest)
    is_large = len(data) > memory_budget.NEGLIGIBLE
    if data is source:
        return default_storage.open(name(project, "originals", sha256)) if is_large else data, content_type
    # A full disk is no reason to withhold the image.
    with suppress(OSError), lifecycle.import_lock(project):
        storage.put(stored, COPY_FORMAT + data)
    return (_kept(stored) if is_large else None) or (data, content_type)


def url(project: Project, sha256: str) -> str:
    # A page names hundreds, and `reverse` would take a fifth of its time.
    return f"/api/v1/projects/{project.slug}/images/{sha256}/"
