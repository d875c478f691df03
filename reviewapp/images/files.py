"""Where originals and their browser copies are kept."""

from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO

import numpy as np
import PIL.Image
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from numpy.typing import NDArray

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


def store(project: Project, sha256: str, data: bytes) -> None:
    put(project, sha256, data)
    settle(project, [sha256])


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


def pixels(
    project: Project, sha256: str, longest: int, backdrop: Backdrop = backdrops.white
) -> NDArray[np.uint8]:
    """(height, width, 3), upright. Networks that learned from photos know a cut-out car best on white."""
    return np.array(decoding.upright(original(project, sha256), longest, backdrop))


def for_browser(project: Project, sha256: str, *, thumbnail: bool) -> tuple[bytes, str]:
    """Bytes and content type, upright and without metadata. A converted copy is kept for next time."""
    stored = name(project, THUMBNAILS if thumbnail else CONVERTED, sha256)
    if default_storage.exists(stored) and (kept := _read(stored)).startswith(COPY_FORMAT):
        kept = kept.removeprefix(COPY_FORMAT)
        return kept, PIL.Image.open(BytesIO(kept)).get_format_mimetype() or ""
    source = original(project, sha256)
    data, content_type = decoding.for_browser(source, THUMBNAIL if thumbnail else None)
    if data != source:
        # A full disk is no reason to withhold the image.
        with suppress(OSError), lifecycle.import_lock(project):
            storage.put(stored, COPY_FORMAT + data)
    return data, content_type


def url(project: Project, sha256: str) -> str:
    # A page names hundreds, and `reverse` would take a fifth of its time.
    return f"/api/v1/projects/{project.slug}/images/{sha256}/"
