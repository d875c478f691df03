"""Pairs the paths written in a labels file with a project's files."""

import os.path
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from reviewapp.base import arrays
from reviewapp.imports import tables
from reviewapp.imports.plan import Attachment, Report
from reviewapp.projects.models import Project


def _spellings(written: str, source: Attachment) -> list[str]:
    """What a path may mean: under the imported folder, or starting from the file that names it."""
    path = posixpath.normpath(unicodedata.normalize("NFC", written).replace("\\", "/"))
    if source.folder is None or source.root is None:
        return [path]
    return [path, posixpath.relpath(posixpath.join(source.folder, path), source.root)]


def _lies_outside(spellings: list[str], source: Attachment) -> bool:
    """Whether the path leads to a real file beside the imported folder, and so means that file."""
    path = spellings[-1]
    # Unlike pathlib's, this check does not raise for a name that is too long.
    return source.root is not None and path.startswith("../") and os.path.isfile(f"{source.root}/{path}")  # noqa: PTH113


def _tails(path: str) -> list[str]:
    """The path, and each shorter one that is left when leading folders are dropped."""
    parts = path.casefold().split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def match(
    project: Project, source: Attachment, written: Sequence[str], arriving: Collection[str]
) -> list[list[str]]:
    """For each written path, the files it can mean, among those arriving and those already in the project."""
    meanings = [_spellings(path, source) for path in written]
    known = set(arriving)
    if project.pk:
        paths = project.items.values_list("path", flat=True)
        known.update(
            paths.filter(path__in=arrays.texts({path for spellings in meanings for path in spellings}))
        )
        # Only a row that names no file exactly needs the whole project.
        if any(known.isdisjoint(spellings) for spellings in meanings):
            known.update(paths)
    folded = defaultdict(list)
    for path in known:
        folded[path.casefold()].append(path)

    def exactly(spellings: list[str]) -> list[str]:
        same = next(([path] for path in spellings if path in known), None)
        return same or next((folded[key] for path in spellings if (key := path.casefold()) in folded), [])

    found = [exactly(spellings) for spellings in meanings]
    if any(not arriving or path in arriving for paths in found for path in paths):
        return found

    # The table's paths are relative to some other folder, so compare their ends. This comes last, or a row
    # for test/a.png could have labelled pool/a.png.
    ends, whole = defaultdict(list), defaultdict(list)
    for path in arriving or known:
        whole[path.casefold()].append(path)
        for tail in _tails(path):
            ends[tail].append(path)

    def loosely(spellings: list[str]) -> list[str]:
        if _lies_outside(spellings, source):
            return []
        path = spellings[0]
        shorter = next((whole[tail] for tail in _tails(path) if tail in whole), [])
        return ends.get(path.casefold()) or shorter

    return [paths or loosely(spellings) for paths, spellings in zip(found, meanings, strict=True)]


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
