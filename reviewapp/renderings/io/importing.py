"""Plans an import of renderings: their places, and the labels and options that tables give them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from reviewapp.base import arrays
from reviewapp.imports import matching, patterns, tables, understanding
from reviewapp.imports.interface import Importer
from reviewapp.imports.plan import Attachment, ImportOptions, Label, Place, Plan, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Project
from reviewapp.renderings.labels import AMBIGUOUS, DEFECTIVE, OK
from reviewapp.review.decisions import MAX_NOTE

_MODEL = {"model": ["car model", "car", "vehicle"]}
_CONFIGURATION = {"configuration": ["config", "configuration id", "config id"]}
LABEL_COLUMNS = {
    "file": ["file name", "file path", "path", "image", "image path", "image name", "rendering"],
    "label": ["class", "verdict"],
    "view": ["camera", "perspective"],
    "note": ["notes", "comment"],
    "revision": [],
    AMBIGUOUS: [],
    **_MODEL,
    **_CONFIGURATION,
}
SPELLINGS = {
    **dict.fromkeys([OK, "okay", "good", "pass", "passed"], OK),
    **dict.fromkeys([DEFECTIVE, "defect", "faulty", "bad", "fail", "failed", "nok", "not ok"], DEFECTIVE),
    **dict.fromkeys([AMBIGUOUS, "unsure", "unclear"], AMBIGUOUS),
}
# Model and view share one index entry, which PostgreSQL bounds.
MAX_NAME = 200
PLACE_FIELDS = ("model", "view", "configuration")


class RenderingsImporter(Importer):
    help_template = "renderings/import_help.html"
    options_title = "Options"
    options_help = "CSV or .xlsx of each configuration's options"
    example_pattern = "{model}/{view}/{configuration}"

    def plan(
        self, project: Project, options: ImportOptions, files: Sequence[SourceFile], report: Report
    ) -> Plan:
        # Views are often called exterior_front, so the view takes a separator that either field could have.
        read, planned = patterns.reader(options, report, fields=PLACE_FIELDS, greedy="view"), Plan()
        for file in files:
            if (found := read(file.path)) is not None:
                planned.places[file.path] = _place(file.path, found, options)
        if options.labels:
            _read_labels(project, options.labels, options, planned, report)
        if options.options:
            _read_options(project, options.options, options, planned, report)
        if options.dry_run:
            report.examples = understanding.examples(list(planned.places), partial(_example, planned))
        return planned


def _example(planned: Plan, path: str) -> dict[str, str]:
    place, label = planned.places[path], planned.labels.get(path)
    return {
        "File": path,
        "Car model": place.family,
        "View": place.scope,
        "Configuration": place.group,
        "Label": label.label if label else "",
    }


def _place(path: str, found: dict[str, str], options: ImportOptions) -> Place:
    """What the pattern has not `found` comes from the path: car model/view/configuration.png."""
    file = PurePosixPath(path)
    folders = file.parent.parts or (options.origin or "main",)
    return Place(
        family=found.get("model", "" if options.pattern else "/".join(folders[:-1])),
        scope=found.get("view", folders[-1]),
        group=found.get("configuration", file.stem),
    )


def _in_named_folders(row: tables.Row, paths: list[str]) -> list[str]:
    folders = {row.cells.get(column, "").casefold() for column in ("model", "view")} - {""}
    return [path for path in paths if folders <= set(path.casefold().split("/"))]


def _read_labels(
    project: Project, source: Attachment, asked: ImportOptions, planned: Plan, report: Report
) -> None:
    required = [["file"], ["label", "view", "model", "configuration"]]
    table = understanding.read_table(source, asked, report, columns=LABEL_COLUMNS, required=required)
    if "label" not in table.headers:
        report.notes.append(f"{source.name} has no column named “label”, so it labels nothing.")
    paired = matching.pair_rows(project, source, table.rows, planned.places, report, narrow=_in_named_folders)
    unknown, long_notes, misplaced = [], [], {}
    said: defaultdict[str, dict[str, Label]] = defaultdict(dict)
    for row, path in paired:
        cells, where = defaultdict(str, row.cells), row.where()
        if path in planned.places:
            if any(len(cells[column]) > MAX_NAME for column in PLACE_FIELDS):
                misplaced[path] = row.position
                continue
            planned.places[path] = _as_columns_say(planned.places[path], cells)
        if not cells["label"] and cells[AMBIGUOUS].casefold() == "true":  # As our own export has it.
            cells["label"] = AMBIGUOUS
        if label := SPELLINGS.get(tables.plain(cells["label"].replace(".", ""))):
            if len(cells["note"]) > MAX_NOTE:
                long_notes.append(where)
                continue
            said[path][label] = Label(label, cells["note"], revision=_revision(cells["revision"]))
        elif cells["label"]:
            unknown.append(f"{where}, “{cells['label'][:50]}”")
    for path, position in misplaced.items():
        # A file stays where its first import puts it, so it must not come in at a guess.
        del planned.places[path]
        limit = f"a model, view or configuration can have at most {MAX_NAME} characters"
        report.refuse(path, f"{source.name}, {position}: {limit}")
    planned.labels = {path: next(iter(labels.values())) for path, labels in said.items() if len(labels) == 1}
    report.note(f"Rows of {source.name} whose label is not ok, defective or ambiguous", unknown)
    report.note(
        f"Rows of {source.name} left out because their note has over {MAX_NOTE:,} characters", long_notes
    )
    report.note("Files left unlabelled because rows disagree", [p for p in said if p not in planned.labels])


def _revision(cell: str) -> int | None:
    """A spreadsheet may have made 2.0 of our export's 2. What is no number is not our revision."""
    try:
        return int(float(cell))
    except (ValueError, OverflowError):
        return None


def _as_columns_say(place: Place, cells: dict[str, str]) -> Place:
    fields = {"family": cells["model"], "scope": cells["view"], "group": cells["configuration"]}
    # "Exterior_Front" in a spreadsheet and the folder exterior_front are one view.
    differing = {f: n for f, n in fields.items() if n and tables.plain(n) != tables.plain(getattr(place, f))}
    return replace(place, **differing)


def _read_options(
    project: Project, source: Attachment, asked: ImportOptions, planned: Plan, report: Report
) -> None:
    columns = _MODEL | _CONFIGURATION
    table = understanding.read_table(
        source, asked, report, columns=columns, required=[["configuration"]], others_mean="option"
    )
    groups = {(place.family, place.group) for place in planned.places.values()}
    if project.pk:
        stored = project.groups.values_list("family", "name")
        written = {(row.cells.get("model", ""), row.cells["configuration"]) for row in table.rows}
        groups.update(stored.filter(name__in=arrays.texts({name for _, name in written})))
        # Only a row that names no configuration exactly needs the whole project.
        if written - groups - {("", name) for _, name in groups}:
            groups.update(stored)
    by_name = defaultdict(list)
    for family, name in sorted(groups):
        by_name[tables.plain(name)].append((family, name))

    spellings = {column: _usual_spellings(table, column) for column in table.headers if column not in columns}
    unmatched, disagreeing = [], {}
    for row in table.rows:
        options = {
            tables.plain(column): usual[row.cells[column]]
            for column, usual in spellings.items()
            if row.cells[column]
        }
        model, where = tables.plain(row.cells.get("model", "")), row.where("configuration")
        same_name = by_name[tables.plain(row.cells["configuration"])]
        matches = [key for key in same_name if not model or tables.plain(key[0]) in ("", model)]
        if not matches:
            unmatched.append(where)
        for key in matches:
            if planned.group_details.setdefault(key, options) != options:
                disagreeing[key] = where
    for key in disagreeing:
        del planned.group_details[key]
    report.note(f"Rows of {source.name} that match no configuration", unmatched)
    report.note("Configurations left without options because rows disagree", list(disagreeing.values()))


def _usual_spellings(table: tables.Table, column: str) -> dict[str, str]:
    """Each value's commonest spelling. Red and red, or 19 and 19.0, would split a root cause's evidence."""
    commonest: dict[str, str] = {}
    counts = Counter(row.cells[column] for row in table.rows)
    return {
        value: commonest.setdefault(tables.plain(value).removesuffix(".0"), value)
        for value, _ in counts.most_common()
    }
