"""Pairs the paths written in a labels file with a project's files."""

import os.path
import posixpath
import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from urllib.parse import parse_qs, unquote

from reviewapp.base import arrays
from reviewapp.imports import tables
from reviewapp.imports.plan import Attachment, Report
from reviewapp.projects.models import Project

# What Label Studio puts before the name of an uploaded file.
_PREFIX = re.compile(r"(?<![^/])[0-9a-f]{8}(-|__)(?=[^/]+$)", re.IGNORECASE)
_ADDRESS = re.compile(r"[a-z][a-z0-9]+://|/data/", re.IGNORECASE)
_MOST_SPLITS = 20


class Matcher:
    """Finds what written paths mean, among the files that arrive and those already in the project."""

    def __init__(self, project: Project, arriving: Collection[str], *, stems: bool = False) -> None:
        """With `stems`, a written path may lack its extension."""
        self._project, self._arriving, self._stems = project, set(arriving), stems

    def match(self, source: Attachment, written: Sequence[str], *, inside: bool = False) -> list[list[str]]:
        """For each written path, the files that it can mean.

        A source that is `inside` came among the files, with its folder under the root "/". Its paths start
        from that folder, and a file's name alone is enough.
        """
        # Label Studio writes the names that have accents or spaces as in a URL, and the others as they are.
        forms = (dict.fromkeys((path, unquote(path))) for path in written)
        order = -1 if inside else 1
        meanings = [[each for form in own for each in _spellings(form, source)[::order]] for own in forms]
        missing = {path for spellings in meanings if spellings[0] not in self._arriving for path in spellings}
        stored = self._stored(missing) if missing and not self._stems else set()
        found = [self._exactly(spellings, stored) for spellings in meanings]
        if any(not self._arriving or path in self._arriving for paths in found for path in paths):
            return found

        # The paths are relative to some other folder, so compare their ends. This comes last, or a row for
        # test/a.png could have labelled pool/a.png.
        below = self._below(source.folder or "") if inside else []
        loose = _Ends(below, self._stems).find_all(written, source, inside) if below else []
        if not any(loose):
            loose = self._ends.find_all(written, source, inside)
        pairs = zip(found, loose, strict=True)
        return [near or paths if inside else paths or near for paths, near in pairs]

    def _stored(self, paths: Collection[str]) -> set[str]:
        if not self._project.pk:
            return set()
        return set(self._project.items.filter(path__in=arrays.texts(paths)).values_list("path", flat=True))

    def _exactly(self, spellings: list[str], stored: set[str]) -> list[str]:
        for path in spellings:
            if path in self._arriving or path in stored:
                return [path]
        for path in spellings:
            if alike := self._folded.get(path.casefold()):
                alike = [each for each in alike if each.startswith(path)] or alike
                return [each for each in alike if each in self._arriving] or alike
        return []

    def _below(self, folder: str) -> list[str]:
        """The arriving files under a folder, unless that is the root."""
        start = folder.strip("/")
        return self._sorted[bisect_left(self._sorted, f"{start}/") : bisect_left(self._sorted, f"{start}0")]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._arriving)

    @cached_property
    def _all(self) -> set[str]:
        """Only a path that names no file exactly needs the whole project."""
        stored = self._project.items.values_list("path", flat=True) if self._project.pk else ()
        return self._arriving.union(stored)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded = defaultdict(list)
        for path in self._all:
            for name in _names(path, self._stems):
                folded[name.casefold()].append(path)
        return folded

    @cached_property
    def _ends(self) -> "_Ends":
        return _Ends(self._arriving or self._all, self._stems)


class _Ends:
    """Files by the ends of their paths."""

    def __init__(self, paths: Iterable[str], stems: bool) -> None:
        self._whole, self._ending = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for path in paths:
            for name in _names(path, stems):
                for spelling in {_loose(name), _loose(_PREFIX.sub("", name))}:
                    self._whole[spelling].append(path)
                    for tail in _tails(spelling):
                        self._ending[tail].append(path)

    def find_all(self, written: Sequence[str], source: Attachment, any_folder: bool) -> list[list[str]]:
        """One path has to be the end of the other, unless the name alone is enough, in `any_folder`."""
        return [
            [] if _lies_outside(path, source) else self._named(path, source, any_folder) for path in written
        ]

    def _named(self, written: str, source: Attachment, any_folder: bool) -> list[str]:
        path = _normal(_of_address(written))
        # A tool's own store has folders that say nothing about ours.
        any_folder = any_folder or bool(_PREFIX.search(path) or _ADDRESS.match(written))
        found = self._find(path, source, any_folder) or self._find(_normal(unquote(path)), source, any_folder)
        if not found and _PREFIX.search(path):
            # Two different prefixes mean two different uploads, or are dates.
            bare = self._find(_PREFIX.sub("", path), source, any_folder)
            return [each for each in bare if not _PREFIX.search(each)]
        return found

    def _find(self, path: str, source: Attachment, any_folder: bool) -> list[str]:
        tails = _tails(_loose(path))
        # The labels' own folder tells apart the splits of a data set, which may repeat a name.
        longer = _tails(_loose(posixpath.join(source.folder or "", path)))[: -len(tails)]
        found = _first(self._ending, [*longer, tails[0]]) or _first(self._whole, tails)
        found = found or (_first(self._ending, tails) if any_folder else [])
        if 1 < len(found) <= _MOST_SPLITS and any_folder:
            # So does the labels' name: instances_train.json.
            words = set(re.split(r"[\W_]+", source.name.casefold()))
            return [each for each in found if words & set(each.casefold().split("/")[-2:-1])] or found
        return found


def _first(index: dict[str, list[str]], keys: Iterable[str]) -> list[str]:
    return next((index[key] for key in keys if key in index), [])


def _names(path: str, stems: bool) -> set[str]:
    return {path, posixpath.splitext(path)[0]} if stems else {path}


def _normal(written: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", written).replace("\\", "/"))


def _loose(path: str) -> str:
    """Tools that store an upload turn its spaces into underscores."""
    return unicodedata.normalize("NFKC", path).casefold().replace(" ", "_")


def _of_address(written: str) -> str:
    """The path in a URL. Label Studio gives that of a local file as the parameter `d`."""
    if not _ADDRESS.match(written):
        return written
    path, _, query = written.partition("?")
    return parse_qs(query).get("d", [path])[0]


def _spellings(written: str, source: Attachment) -> list[str]:
    """What a path may mean: under the imported folder, or starting from the file that names it."""
    path = _normal(written)
    if source.folder is None or source.root is None:
        return [path]
    if source.root == "/":
        return [path, posixpath.normpath(posixpath.join(source.folder, path)).lstrip("/")]
    return [path, posixpath.relpath(posixpath.join(source.folder, path), source.root)]


def _lies_outside(written: str, source: Attachment) -> bool:
    """Whether the path leads to a real file beside the imported folder, and so means that file."""
    path = _spellings(written, source)[-1]
    real = source.root not in (None, "/")
    # Unlike pathlib's, this check does not raise for a name that is too long.
    return real and path.startswith("../") and os.path.isfile(f"{source.root}/{path}")  # noqa: PTH113


def _tails(path: str) -> list[str]:
    """The path, and each shorter one that is left when leading folders are dropped."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def match(
    project: Project, source: Attachment, written: Sequence[str], arriving: Collection[str]
) -> list[list[str]]:
    return Matcher(project, arriving).match(source, written)


def pair_rows(
    project: Project,
    source: Attachment,
    rows: Sequence[tables.Row],
    arriving: Collection[str],
    report: Report,
    *,
    narrow: Callable[[tables.Row, list[str]], list[str]] | None = None,
) -> list[tuple[tables.Row, str]]:
    """Each row whose `file` cell means exactly one file, with that file's path. The others are reported.

    `narrow` uses a row's other cells to choose among several files. With it, the rows that stay ambiguous
    are reported on a line of their own.
    """
    matches = match(project, source, [row.cells["file"] for row in rows], arriving)
    paired, unmatched, ambiguous = [], list[str](), list[str]()
    for row, found in zip(rows, matches, strict=True):
        paths = (narrow(row, found) or found) if narrow and len(found) > 1 else found
        if len(paths) == 1:
            paired.append((row, paths[0]))
        else:
            (ambiguous if narrow and paths else unmatched).append(row.where())
    report.note(f"Rows of {source.name} that match no file{'' if narrow else ', or several'}", unmatched)
    report.note(f"Rows of {source.name} that match several files, so they need the folder too", ambiguous)
    return paired
