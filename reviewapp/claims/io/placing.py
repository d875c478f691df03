"""Which claim each file of an import belongs to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from reviewapp.base import arrays
from reviewapp.claims.services import claim_state, references
from reviewapp.imports import matching, patterns, tables
from reviewapp.imports.plan import Attachment, ImportOptions, Report
from reviewapp.projects.models import Project

# A folder with more labelled photos than this is a data set. As one claim, it could be held out whole.
LABELLED_CLAIM = 12
# Folders that hold a data set, not one claim.
_COLLECTIONS = {"jpegimages", "images", "image", "img", "imgs", "photos", "pictures", "data", "dataset"}
_COLLECTIONS |= {
    "train",
    "training",
    "val",
    "valid",
    "validation",
    "test",
    "testing",
    "default",
    "unused",
    "",
}


def is_collection(folder: str) -> bool:
    return folder.casefold() in _COLLECTIONS


def by_path(
    project: Project, options: ImportOptions, paths: Sequence[str], report: Report, *, labelled: bool
) -> dict[str, str]:
    """Each path's claim reference. An existing claim named exactly like its folder is used, valid or not."""
    if options.group:
        return dict.fromkeys(paths, options.group)
    if options.pattern:
        read = patterns.reader(options, report, fields=["claim"], greedy="claim")
        written = {path: found["claim"] for path in dict.fromkeys(paths) if (found := read(path))}
    else:
        written = _by_folder(paths, options.origin, labelled)
    altered = {name: valid for name in set(written.values()) if (valid := references.from_path(name)) != name}
    if altered and project.pk:
        for name in project.groups.filter(name__in=arrays.texts(altered)).values_list("name", flat=True):
            del altered[name]
    return {path: altered.get(name, name) for path, name in written.items()}


def _by_folder(paths: Sequence[str], origin: str, labelled: bool) -> dict[str, str]:
    files = [PurePosixPath(path) for path in dict.fromkeys(paths)]
    crowd = Counter(file.parent for file in files)

    def claim(file: PurePosixPath) -> str:
        folder = file.parent
        # A claim's own folder may keep its pictures in one called "photos".
        named = [name for name in folder.parts or (origin,) if not is_collection(name)]
        data_set = labelled and (not folder.parts or crowd[folder] > LABELLED_CLAIM)
        if named and crowd[folder] <= claim_state.MAX_PHOTOS and not data_set:
            return "/".join(named)
        return str(file.with_suffix(""))

    return {str(file): claim(file) for file in files}


def by_table(
    project: Project, source: Attachment, table: tables.Table, claim_of: dict[str, str], report: Report
) -> None:
    """Changes `claim_of` as the table says. A file whose rows cannot be used is left out."""
    rows = [row for row in table.rows if row.cells["claim"]]
    said = defaultdict[str, dict[str, str]](dict)
    for row, path in matching.pair_rows(project, source, rows, claim_of, report):
        said[path][row.cells["claim"]] = row.position
    for path in sorted(said.keys() & claim_of.keys()):
        (reference, line), *others = said[path].items()
        if not others and references.is_valid(reference):
            claim_of[path] = reference
            continue
        del claim_of[path]
        fault = " puts it in several claims" if others else f", {line}: a {references.RULE}"
        report.refuse(path, source.name + fault)
    unlisted = [f"{path} in {claim}" for path, claim in claim_of.items() if path not in said]
    report.note(f"Files to which {source.name} gives no claim", unlisted)
