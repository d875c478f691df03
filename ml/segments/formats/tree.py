"""The files of a folder or zip, by paths with forward slashes. The top folder is ""."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from ml.segments.formats import documents

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif"}
    | {".tif", ".tiff", ".bmp", ".gif"}
)


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def suffix(path: str) -> str:
    """In lower case, with its dot."""
    return path[len(without_suffix(path)) :].lower()


def without_suffix(path: str) -> str:
    dot = path.rfind(".")
    return path[:dot] if dot > path.rfind("/") + 1 else path


def join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def under(path: str, folder: str) -> bool:
    return not folder or path.startswith(folder + "/")


def relative(path: str, folder: str) -> str:
    return path.removeprefix(folder + "/") if folder else path


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold the path, from its own up to the top."""
    while path:
        yield (path := parent(path))


class Tree:
    def __init__(self, files: Mapping[str, Callable[[], bytes]], encoding: str) -> None:
        self.files, self._encoding = files, encoding
        self._by_suffix: defaultdict[str, list[str]] = defaultdict(list)
        self._photos: defaultdict[str, list[str]] = defaultdict(list)
        self._by_lower_name: dict[tuple[str, str], str] = {}
        for path in sorted(files):
            self._by_suffix[ending := suffix(path)].append(path)
            if ending in PHOTO_SUFFIXES:
                self._photos[without_suffix(path)].append(path)
            else:
                self._by_lower_name[parent(path), name(path).lower()] = path

    def ending(self, *suffixes: str) -> list[str]:
        return [path for each in suffixes for path in self._by_suffix.get(each, ())]

    def photos(self, stem: str) -> list[str]:
        """The pictures whose path is this with a suffix."""
        return self._photos.get(stem, [])

    def named(self, folder: str, *names: str) -> str | None:
        """The first of these files that the folder has, in any case."""
        return next(filter(None, (self._by_lower_name.get((folder, each)) for each in names)), None)

    def decoded(self, data: bytes) -> str:
        return documents.text(data, self._encoding)

    def text(self, path: str) -> str:
        return self.decoded(self.files[path]())
