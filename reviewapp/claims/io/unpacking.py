"""Photos that arrive inside other files. Each function gives them by the path of the file that holds them."""

import posixpath
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from ml.segments.formats.labels import Found
from reviewapp.base import outages
from reviewapp.images import decoding, pdf
from reviewapp.images.decoding import BadImage
from reviewapp.imports import sources
from reviewapp.imports.sources import SourceFile


def pdf_photos(files: Sequence[SourceFile]) -> dict[str, list[SourceFile]]:
    """A PDF that gives no photo stays unread, so that a person looks at it."""
    # A few at a time, since all of an import's would not fit in memory.
    photos_of: Callable[[SourceFile], list[bytes]] = lru_cache(8)(lambda file: pdf.photos(file.read()))
    contents = {}
    for file in (file for file in files if file.path.lower().endswith(".pdf")):
        try:
            if not (photos := photos_of(file)):
                raise BadImage("a PDF without photos")
            contents[file.path] = [
                SourceFile(
                    sources.clean_path(f"{file.path}-{index + 1}.{decoding.inspect(data).extension}"),
                    len(data),
                    "",
                    partial(lambda file, index: photos_of(file)[index], file, index),
                )
                for index, data in enumerate(photos)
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
