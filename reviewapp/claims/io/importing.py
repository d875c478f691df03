"""Plans an import of claim photos: which claim each belongs to, and what came with them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePosixPath

from reviewapp.base import arrays
from reviewapp.claims.io import mask_import
from reviewapp.claims.services import claim_state, missing_files, references, segmenters
from reviewapp.imports import matching, patterns, tables
from reviewapp.imports.interface import Importer
from reviewapp.imports.plan import Attachment, ImportOptions, Place, Plan, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Project

SCOPE = "Photos"
# A folder with more labelled photos than this is a data set. As one claim, it could be held out whole.
LABELLED_CLAIM = 12
COLUMNS = {
    "file": ["file name", "#filename", "file path", "path", "image", "image name", "photo"],
    "claim": ["reference", "claim id", "claim number", "claim no", "claim reference"],
    "region_shape_attributes": [],
    "region_attributes": [],
}
# Folders that hold a data set, not one claim.
_COLLECTIONS = {"jpegimages", "images", "image", "img", "imgs", "photos", "pictures", "data", "dataset"}
_COLLECTIONS |= {"train", "training", "val", "valid", "validation", "test", "testing", ""}
_PAPERWORK = {".json", ".csv", ".txt", ".md", ".xml", ".pdf", ".doc", ".docx", ".xlsx", ".eml", ""}


class ClaimsImporter(Importer):
    help_template = "claims/import_help.html"
    label_formats = "COCO, VIA or masks"
    options_title = "CSV of each file's claim"
    example_pattern = "{claim}_*"

    def plan(
        self, project: Project, options: ImportOptions, files: Sequence[SourceFile], report: Report
    ) -> Plan:
        outputs = [entry for entry in files if entry.path.lower().endswith(".npz")]
        paths = []
        for entry in files:
            suffix = PurePosixPath(entry.path).suffix.lower()
            if suffix in (".json", ".csv"):
                report.refuse(entry.path, "not a photo; if it holds labels, give it as the labels file")
            elif suffix != ".npz":
                paths.append(entry.path)
        claim_of = (
            dict.fromkeys(paths, options.group) if options.group else _claims(project, options, paths, report)
        )
        planned = Plan(places={path: Place("", SCOPE, claim) for path, claim in claim_of.items()})

        for source in filter(None, (options.options, options.labels)):
            # JSON and zips hold masks; anything else is a table.
            is_table = source is options.options or not mask_import.recognises(source)
            table = None
            if is_table:
                required = [
                    ["file"],
                    ["claim"] if source is options.options else ["claim", "region_shape_attributes"],
                ]
                table = tables.read(source.data, name=source.name, columns=COLUMNS, required=required)
                if "claim" in table.headers:
                    _read_claims(project, source, table, planned, report)
            if source is options.labels and (table is None or "region_shape_attributes" in table.headers):
                planned.labels = mask_import.labels(project, source, table, planned.places, report)
        if claims := len({place.group for place in planned.places.values()}):
            report.findings.append(f"Claims: {claims:,}.")
        missing = defaultdict(set)
        for path, place in planned.places.items():
            if options.group or PurePosixPath(path).suffix.lower() not in _PAPERWORK:
                missing[place.group].add(path)
        planned.batch_read = partial(missing_files.note, project, options, planned.places, missing)
        planned.finish = partial(segmenters.store_outputs, project, outputs, report)
        return planned


def _claims(project: Project, options: ImportOptions, paths: Sequence[str], report: Report) -> dict[str, str]:
    """Each path's claim reference. An existing claim named exactly like its folder is used, valid or not."""
    written = _named_by_paths(options, paths, report)
    altered = {name: valid for name in set(written.values()) if (valid := references.from_path(name)) != name}
    if altered and project.pk:
        for name in project.groups.filter(name__in=arrays.texts(altered)).values_list("name", flat=True):
            del altered[name]
    return {path: altered.get(name, name) for path, name in written.items()}


def _named_by_paths(options: ImportOptions, paths: Sequence[str], report: Report) -> dict[str, str]:
    if options.pattern:
        read = patterns.reader(options, report, fields=["claim"], greedy="claim")
        return {path: found["claim"] for path in dict.fromkeys(paths) if (found := read(path))}
    files = [PurePosixPath(path) for path in paths]
    crowd = Counter(file.parent for file in files)

    def claim(file: PurePosixPath) -> str:
        # A claim's own folder may keep its pictures in one called "photos".
        named = [
            name for name in file.parent.parts or (options.origin,) if name.casefold() not in _COLLECTIONS
        ]
        labelled_set = options.labels is not None and (
            not file.parent.parts or crowd[file.parent] > LABELLED_CLAIM
        )
        if named and crowd[file.parent] <= claim_state.MAX_PHOTOS and not labelled_set:
            return "/".join(named)
        return str(file.with_suffix(""))

    return {str(file): claim(file) for file in files}


def _read_claims(
    project: Project, source: Attachment, table: tables.Table, planned: Plan, report: Report
) -> None:
    rows = [row for row in table.rows if row.cells["claim"]]
    said = defaultdict[str, dict[str, int]](dict)
    for row, path in matching.pair_rows(project, source, rows, planned.places, report):
        said[path][row.cells["claim"]] = row.line
    for path in sorted(said.keys() & planned.places.keys()):
        (reference, line), *others = said[path].items()
        if not others and references.is_valid(reference):
            planned.places[path] = Place("", SCOPE, reference)
            continue
        del planned.places[path]
        fault = " puts it in several claims" if others else f", line {line}: a {references.RULE}"
        report.refuse(path, source.name + fault)
    unlisted = [f"{path} in {place.group}" for path, place in planned.places.items() if path not in said]
    report.note(f"Files to which {source.name} gives no claim", unlisted)
