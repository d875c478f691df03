"""Reads the tables of an import of vehicles."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ml.vehicles.plates import text
from ml.vehicles.reasons import APPROVED, REJECTED, RETAKE
from reviewapp.base import names
from reviewapp.imports import matching, tables, understanding
from reviewapp.imports.plan import Attachment, ImportOptions, Report
from reviewapp.projects.models import Project
from reviewapp.review.decisions import MAX_NOTE
from reviewapp.vehicles.models import MAX_NAME, MAX_PLATE, ON_FILE
from reviewapp.vehicles.services.verdict_details import REASONS_BY_VERDICT

OPEN = "open"
COLUMNS = {
    "file": ["file name", "file path", "path", "image", "photo"],
    "vehicle": ["vehicle id", "external id", "car", "car id", "identity"],
    "driver": ["driver id"],
    "plate": ["licence plate", "license plate", "number plate", "plate number", "registration"],
    "make_model": ["make and model", "make/model", "make & model", "class"],
    "make": ["brand"],
    "model": [],
    "reference": ["reference photo", "reference file", "is reference"],
    "verdict": ["label", "decision"],
    "reason": ["reason code"],
    "note": ["notes", "comment"],
}
SPELLINGS = {
    **dict.fromkeys([APPROVED, "approve", "accepted", "accept", "ok", "pass", "passed"], APPROVED),
    **dict.fromkeys([RETAKE, "retaken"], RETAKE),
    **dict.fromkeys([REJECTED, "reject", "declined", "denied", "fail", "failed"], REJECTED),
    **dict.fromkeys([OPEN, "pending", "review"], OPEN),
    **dict.fromkeys(["", ON_FILE, "reference"], ""),
}
# What stands in the vehicle's column on a row of units or of sums.
_NO_VEHICLE = {"", "total", "totals", "grand_total", "sum"}
_YES, _NO = {"yes", "y", "true", "1", "x"}, {"", "no", "n", "false", "0"}


@dataclass
class ImportRow:
    """What is said about one photo, or about a vehicle alone. Paths are the project's."""

    file: str = ""
    reference: str = ""
    vehicle: str = ""
    driver: str = ""
    plate: str = ""
    make_model: str = ""
    verdict: str = ""
    reason: str = ""
    note: str = ""
    # Its table has verdicts, but none for this photo.
    undecided: bool = False

    def fill(self, fields: Mapping[str, str]) -> None:
        for name, value in fields.items():
            setattr(self, name, getattr(self, name) or value.strip())

    def error(self) -> str:
        limits = {"vehicle": MAX_NAME, "driver": MAX_NAME, "make_model": MAX_NAME, "plate": MAX_PLATE}
        for name, limit in (limits | {"note": MAX_NOTE}).items():
            if len(getattr(self, name)) > limit:
                return f"its {name} has more than {limit:,} characters"
        for name in limits:
            if not names.is_printable(getattr(self, name)):
                return f"its {name} has a character that is not printable"
        return "" if self.vehicle else "its row names no vehicle"


def read(
    project: Project, options: ImportOptions, arriving: Sequence[str], report: Report
) -> list[ImportRow]:
    """The rows of both files. Only the labels file, which a client may not send, can hold verdicts."""
    return [
        line
        for source, verdicts in ((options.options, False), (options.labels, True))
        if source
        for line in _rows_of(project, source, options, arriving, report, verdicts=verdicts)
    ]


def _plain(word: str) -> str:
    return "_".join(tables.plain(word).replace("-", " ").split())


def _refuse_unread_verdicts(table: tables.Table, name: str) -> None:
    """Photos without a verdict are trusted, so refusals under some other title must not go unseen."""
    for title in table.headers:
        values = () if title in COLUMNS else {row.cells[title] for row in table.rows}
        if any(SPELLINGS.get(_plain(value)) in (REJECTED, RETAKE) for value in values):
            raise tables.BadTable(f"{name}: “{title}” seems to hold verdicts. Name it verdict, or remove it.")


def _rows_of(
    project: Project,
    source: Attachment,
    options: ImportOptions,
    arriving: Sequence[str],
    report: Report,
    *,
    verdicts: bool,
) -> list[ImportRow]:
    required = [["file", "vehicle", "reference"]]
    table = understanding.read_table(source, options, report, columns=COLUMNS, required=required)
    if not verdicts and "verdict" in table.headers:
        raise tables.BadTable(f"{source.name} has verdicts, so it has to be given as the labels file.")
    if "verdict" not in table.headers:
        _refuse_unread_verdicts(table, source.name)
    rows = [(row.position, defaultdict(str, row.cells)) for row in table.rows]
    for _, cells in rows:
        if (flag := _plain(cells["reference"])) in _YES | _NO:
            cells["reference"] = cells["file"] if flag in _YES else ""
    written = sorted({cells[column] for _, cells in rows for column in ("file", "reference")} - {""})
    matches = dict(zip(written, matching.match(project, source, written, arriving), strict=True))
    matches[""] = [""]
    lines: list[ImportRow] = []
    unmatched, unknown, no_vehicle = [], [], []
    ambiguous: set[str] = set()
    versions_of: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    for position, cells in rows:
        where = f"{position}, {(cells['file'] or cells['reference'] or cells['vehicle'])[:MAX_NAME]}"
        if (
            cells["vehicle"]
            and _plain(cells["vehicle"]) in _NO_VEHICLE
            and not (cells["file"] or cells["reference"])
        ):
            no_vehicle.append(where)
            continue
        files, references = matches[cells["file"]], matches[cells["reference"]]
        if len(files) != 1 or len(references) != 1:
            unmatched.append(where)
            references = [""]
            if len(files) != 1 or not files[0]:
                ambiguous.update(files if cells["verdict"] else ())
                continue
        word = _plain(cells["verdict"])
        verdict, reason = SPELLINGS.get(word), _plain(cells["reason"])
        if word == "spoof":
            verdict, reason = REJECTED, word
        if verdict is None:
            # It was judged somehow, so it must not be trusted as a photo on file.
            unknown.append(f"{where}, “{cells['verdict'][:50]}”")
            verdict = OPEN
        known = reason in REASONS_BY_VERDICT.get(verdict, ())
        line = ImportRow(
            file=files[0],
            reference=references[0],
            vehicle=cells["vehicle"],
            driver=cells["driver"],
            plate=cells["plate"] if text.key(cells["plate"]) else "",
            make_model=" ".join((cells["make_model"] or f"{cells['make']} {cells['model']}").split()),
            verdict=verdict,
            reason=reason if known else "",
            undecided="verdict" in table.headers and not word,
            note=cells["note"] or ("" if known else cells["reason"]),
        )
        lines.append(line)
        versions_of[line.file].add((line.vehicle, line.verdict))
    disagreeing = {file for file, versions in versions_of.items() if file and len(versions) > 1}
    for line in lines:
        line.verdict = OPEN if line.file in disagreeing else line.verdict
    # Any of the files that an ambiguous row may mean could be the one that was refused.
    lines += [
        ImportRow(file=file, verdict=OPEN)
        for file in sorted(ambiguous.intersection(arriving) - versions_of.keys())
    ]
    report.note(f"Rows of {source.name} that are no vehicle", no_vehicle)
    report.note(f"Rows of {source.name} that match no file, or several", unmatched)
    report.note(
        f"Rows of {source.name} whose verdict is not approved, retake or rejected: checked anew", unknown
    )
    report.note("Files checked anew because their rows disagree", sorted(disagreeing))
    return lines
