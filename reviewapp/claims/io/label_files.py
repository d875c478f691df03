"""Finds the label files of an import, and the photo that each of their entries describes."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath

from ml.segments.formats import reading, tree
from ml.segments.formats.labels import Found, Labelled, LabelSet
from reviewapp.base.refusals import Refused
from reviewapp.imports import matching, sources, tables
from reviewapp.imports.plan import Attachment, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Project

COLUMNS = {
    "file": ["file name", "#filename", "file path", "path", "image", "image name", "photo"],
    "claim": ["reference", "claim id", "claim number", "claim no", "claim reference"],
    "region_shape_attributes": [],
    "region_attributes": [],
}
_WORKBOOKS = (".xlsx", ".xls", ".ods")
_NO_TABLES = (".json", ".xml", ".yaml", ".yml", ".zip", ".png", ".tfrecord")

# For each photo's path, what the label sets say about it.
Described = dict[str, list[tuple[LabelSet, Labelled]]]


def is_table(source: Attachment) -> bool:
    name = source.name.lower()
    if source.files is not None or name.endswith(_NO_TABLES):
        return False
    return name.endswith(_WORKBOOKS) or not source.data.lstrip().startswith((b"PK", b"{", b"[", b"<"))


def among(files: Sequence[SourceFile], encoding: str) -> Found:
    """The labels that lie among the photos. A file that only looks like labels may belong to a claim."""
    readers = {file.path: file.read for file in files}
    found = reading.find(readers, encoding=encoding, via_rows=partial(_via_rows, encoding=encoding))
    found.unread = {path: reason for path, reason in found.problems if path in readers}
    found.problems = [problem for problem in found.problems if problem[0] not in found.unread]
    found.used -= {path for path in found.unread if tree.suffix(path) not in tree.PHOTO_SUFFIXES}
    return found


def given(source: Attachment, encoding: str) -> Found:
    """The labels in a file, folder or zip that the user has said holds some."""
    readers = {unicodedata.normalize("NFC", path): read for path, read in _readers(source, encoding).items()}
    via_rows = partial(_via_rows, encoding=encoding)
    found = reading.find(readers, encoding=encoding, via_rows=via_rows, explicit=True)
    if not found.sets:
        reasons = [f"{path}: {reason}" for path, reason in found.problems[:3]]
        raise Refused(" ".join(reasons) or f"{source.name} holds no labels in a format that can be read.")
    return found


def _readers(source: Attachment, encoding: str) -> dict[str, Callable[[], bytes]]:
    name, files = source.name, source.files
    if files is None and source.folder and name.lower().endswith((".yaml", ".yml")):
        # YOLO's data.yaml only names the classes of the files around it.
        files = list(sources.walk(Path(source.folder)))
    if files is not None:
        return {file.path: file.read for file in files}
    if len(source.data) > tables.MAX_BYTES:
        raise Refused(f"{name} is too large: the limit is {tables.MAX_BYTES // 10**6} MB. Split it.")
    if source.data.startswith(b"PK") and not is_table(source):
        archive = ExitStack()
        try:
            members = archive.enter_context(sources.open_zip(BytesIO(source.data), encoding))
        except sources.BadSource as error:
            raise Refused(f"{name}: {error}") from error
        # Masks are read long after this. The zip lies in memory, and is open while a reader refers to it.
        return {file.path: partial(lambda file, _: file.read(), file, archive) for file in members}
    if is_table(source):
        name += ".csv" * (not name.lower().endswith(".csv"))
    elif source.data.lstrip().startswith((b"{", b"[")) and not name.lower().endswith(".json"):
        name += ".json"
    return {name: lambda: source.data}


def _via_rows(data: bytes, name: str, *, encoding: str) -> reading.Rows | None:
    try:
        required = [["file"], ["region_shape_attributes"]]
        table = tables.read(data, name=name, columns=COLUMNS, required=required, encoding=encoding)
    except tables.BadTable as error:
        if b"region_shape_attributes" in data[:10_000].lower():
            raise ValueError(str(error)) from error
        return None
    return [
        (row.line, {"region_attributes": "", **row.cells, "filename": row.cells["file"]})
        for row in table.rows
    ]


def title(labels: LabelSet, source: Attachment | None) -> str:
    return labels.name or (source.name if source else "the top folder")


def describe(
    project: Project, found: Found, source: Attachment | None, arriving: Collection[str], report: Report
) -> Described:
    """`source` is what was given as the labels. Without one, they were found among the photos."""
    matchers = {stems: matching.Matcher(project, arriving, stems=stems) for stems in (False, True)}
    described: Described = defaultdict(list)
    unmatched, twice, strays = [], [], []
    for labels in found.sets:
        name = title(labels, source)
        report.formats.setdefault(labels.format, []).append(name)
        strays += [f"{name}, {problem}" for problem in labels.problems]
        origin = Attachment(PurePosixPath(name).name, b"", folder=f"/{labels.folder}", root="/")
        if source and source.folder and source.root and (source.files is not None or not labels.folder):
            origin = replace(origin, folder=posixpath.join(source.folder, labels.folder), root=source.root)
        written = [photo.file for photo in labels.photos]
        matches = matchers[labels.without_suffix].match(origin, written, inside=source is None)
        listed = defaultdict(list)
        for photo, paths in zip(labels.photos, matches, strict=True):
            if len(paths) == 1:
                listed[paths[0]].append(photo)
            elif photo.counts or photo.dropped or labels.lists_clean:
                unmatched.append(f"{photo.file[:200]} in {name}")
        for path, (photo, *again) in listed.items():
            if again:
                twice.append(f"{path} in {name}")
            else:
                described[path].append((labels, photo))
    report.note("Images in the labels that match no file, or several", unmatched)
    report.note("Files whose labels are left out because they are listed twice", twice)
    report.note("Entries of the labels that are left out", strays)
    return described
