"""Photos that arrive inside other files. Each function gives them by the path of the file that holds them."""

import os
import posixpath
import tempfile
import weakref
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from ml import memory_budget
from ml.segments.formats.labels import Found
from reviewapp.base import outages
from reviewapp.images import decoding, pdf
from reviewapp.images.decoding import BadImage
from reviewapp.imports import sources
from reviewapp.imports.sources import SourceFile


class _Extracted:
    """A PDF's photos, which wait in a temporary file because they are outside the memory budget by then."""

    def __init__(self, photos: Sequence[bytes]) -> None:
        self.sizes = [len(photo) for photo in photos]
        self.extensions = [decoding.inspect(photo).extension for photo in photos]
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.writelines(photos)
        self._file.flush()

    def read(self, index: int) -> bytes:
        return os.pread(self._file.fileno(), self.sizes[index], sum(self.sizes[:index]))


@memory_budget.limited
def _extract(file: SourceFile) -> _Extracted:
    photos = pdf.photos(file.read_counted())
    memory_budget.take(sum(map(len, photos)))
    return _Extracted(photos)


def pdf_photos(files: Sequence[SourceFile]) -> dict[str, list[SourceFile]]:
    """A PDF that gives no photo stays unread, so that a person looks at it."""
    # A few at a time, since all of an import's might not fit on the disk.
    photos_of: Callable[[SourceFile], _Extracted] = lru_cache(8)(_extract)
    contents = {}
    for file in (file for file in files if file.path.lower().endswith(".pdf")):
        try:
            if not (photos := photos_of(file)).sizes:
                raise BadImage("a PDF without photos")
            contents[file.path] = [
                SourceFile(
                    sources.clean_path(f"{file.path}-{index + 1}.{extension}"),
                    photos.sizes[index],
                    "",
                    partial(lambda file, index: photos_of(file).read(index), file, index),
                )
                for index, extension in enumerate(photos.extensions)
            ]
        except BadImage as error:
            if outages.behind(error):
                raise
            contents[file.path] = [sources.refused(file.path, str(error))]
    return contents


def embedded_photos(found: Found, files: Sequence[SourceFile]) -> dict[str, list[SourceFile]]:
    """labelme can save a photo in its label file, which then has the photo's stem."""
    holders = {
        posixpath.splitext(file.path)[0]: file.path for file in files if file.path.lower().endswith(".json")
    }
    return {
        holders[posixpath.splitext(path)[0]]: [SourceFile(path, 0, "", partial(_decoded, read))]
        for path, read in found.embedded.items()
    }


def unread_labels(found: Found) -> dict[str, list[SourceFile]]:
    """A label file that was not read is refused as a bad photo is, so that it shows on its claim."""
    return {path: [sources.refused(path, reason)] for path, reason in found.unread.items()}


def _decoded(read: Callable[[], bytes]) -> bytes:
    try:
        return read()
    except ValueError as error:
        raise BadImage(str(error)) from error
