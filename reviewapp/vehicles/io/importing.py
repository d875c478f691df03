"""Plans an import of vehicles: their photos, what is on file about them, and past verdicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath

from django.db import transaction

from ml.progress import Progress
from ml.vehicles.plates import text
from ml.vehicles.reasons import APPROVED
from reviewapp.base import arrays, names
from reviewapp.base.batching import batched
from reviewapp.imports import patterns, understanding
from reviewapp.imports.interface import Importer
from reviewapp.imports.plan import ImportOptions, Label, Place, Plan, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Item, Project
from reviewapp.vehicles.io import csv_rows, undoing
from reviewapp.vehicles.io.csv_rows import OPEN, ImportRow
from reviewapp.vehicles.models import MAX_NAME, ON_FILE, SCOPE, VERDICTS, Registration, Verification
from reviewapp.vehicles.services import registry

BATCH = 500
# Folders that hold many vehicles' photos, not one vehicle's.
COLLECTIONS = {"images", "photos", "pictures", "references", "vehicles", "cars", "verifications"}


@dataclass
class VehicleImport:
    """What an import says about one vehicle."""

    rows: list[ImportRow] = field(default_factory=list)
    reference: str = ""
    # Whether the reference was named, and not just the first photo.
    named: bool = False


class VehiclesImporter(Importer):
    help_template = "vehicles/import_help.html"
    options_title = "Table of vehicles, without verdicts"
    example_pattern = "{driver}/{vehicle}/*"
    telling_folders = 1

    def plan(
        self, project: Project, options: ImportOptions, files: Sequence[SourceFile], report: Report
    ) -> Plan:
        paths = [file.path for file in files]
        rows = csv_rows.read(project, options, paths, report)
        listed = {row.file for row in rows}
        rows += [ImportRow(file=path) for path in sorted(paths) if path not in listed]
        imported = _verifications(project, [row.file for row in rows])
        for row in rows:
            # Importing again without verdicts must not put photos on file that were refused, or still wait.
            if row.file in imported and not row.verdict:
                row.verdict = OPEN
        by_pattern = patterns.reader(options, report, fields=["vehicle", "driver", "plate"], greedy="vehicle")
        # A file that a row names as its reference belongs to that row's vehicle.
        owners = {row.reference: row for row in rows if row.reference}
        by_vehicle: defaultdict[str, VehicleImport] = defaultdict(VehicleImport)
        planned, arriving, usable, spoiled = Plan(), set(paths), [], set()
        for row in sorted(rows, key=lambda row: row.file in owners):
            if (found := by_pattern(row.file) if row.file else {}) is None:
                continue
            row.fill(found)
            if row.file in owners:
                row.fill({"vehicle": owners[row.file].vehicle})
            row.vehicle = row.vehicle or _by_path(row).strip()
            if error := row.error():
                report.refuse(row.file or names.printable(row.vehicle[:MAX_NAME]), error)
                spoiled.add(row.file)
            else:
                usable.append(row)
        for row in usable:
            # If one of a photo's rows was refused, skip the others: that one may have rejected the photo.
            if row.file and row.file in spoiled:
                continue
            by_vehicle[row.vehicle].rows.append(row)
            # What a driver sent stays as it was sent.
            if row.file in arriving and imported.get(row.file, True):
                planned.places[row.file] = Place("", SCOPE, row.vehicle)
        for given in by_vehicle.values():
            _choose_reference(given)
            for row in (row for row in given.rows if row.file):
                if row.undecided and row.file not in owners and row.file != given.reference:
                    row.verdict = OPEN
                if row.verdict in VERDICTS:
                    planned.labels[row.file] = Label(row.verdict, row.note, partial(_content, row))
                elif not row.verdict:
                    planned.labels[row.file] = Label(ON_FILE, row.note, judges_image=False)
        report.findings.append(f"Vehicles: {len(by_vehicle):,}.")
        if options.dry_run:
            report.examples = understanding.examples(
                [r for v in by_vehicle.values() for r in v.rows], _example
            )
        planned.finish = partial(_store, project, planned, by_vehicle)
        return planned


def _example(row: ImportRow) -> dict[str, str]:
    return {
        "File": row.file or row.reference,
        "Vehicle": row.vehicle,
        "Driver": row.driver,
        "Plate": row.plate,
        "Verdict": {"": "on file", OPEN: "to be checked"}.get(row.verdict, row.verdict),
    }


def _verifications(project: Project, paths: Sequence[str]) -> dict[str, bool]:
    """Those of these paths that are verifications, each with whether it was imported."""
    found = Verification.objects.filter(item__project=project.pk or 0).values_list("item__path", "imported")
    return dict(found.filter(item__path__in=arrays.texts(paths)))


def _by_path(row: ImportRow) -> str:
    """A photo's folder is its vehicle, unless its row describes a vehicle of its own."""
    path = PurePosixPath(row.file)
    if row.plate:
        return text.normalise(row.plate)
    if row.make_model and row.file:
        return str(path.with_suffix(""))
    return path.stem if path.parent.name.casefold() in {"", *COLLECTIONS} else path.parent.name


def _choose_reference(given: VehicleImport) -> None:
    photos = [row for row in given.rows if row.file and row.verdict in ("", APPROVED)]
    named = [row.reference for row in given.rows if row.reference] or [
        row.file for row in photos if PurePosixPath(row.file).stem.casefold() in ("reference", "ref")
    ]
    trusted = [row.file for row in sorted(photos, key=lambda row: row.verdict) if not row.undecided]
    given.named, given.reference = bool(named), named[-1] if named else next(iter(trusted), "")


def _content(row: ImportRow, item: Item, before: object) -> dict[str, object]:
    return {"reason": row.reason, "plate": "", "reference": False}


def _store(project: Project, plan: Plan, by_vehicle: dict[str, VehicleImport], progress: Progress) -> None:
    for number, batch in enumerate(batched(sorted(by_vehicle), BATCH)):
        progress("Registering vehicles", number * BATCH, len(by_vehicle))
        with undoing.recorded(plan.record, batch):
            _store_batch(project, {name: by_vehicle[name] for name in batch})


@transaction.atomic
def _store_batch(project: Project, by_vehicle: dict[str, VehicleImport]) -> None:
    vehicles = registry.get_or_create(project, by_vehicle)
    paths = {path for d in by_vehicle.values() for row in d.rows for path in (row.file, row.reference)}
    items = {item.path: item for item in project.items.filter(path__in=arrays.texts(paths))}
    by_import = Registration.objects.filter(approved=None, approval_erased=False)
    imported = registry.merged(by_import.filter(vehicle__in=vehicles.values()))
    registrations, verifications = [], []
    for name, given in by_vehicle.items():
        vehicle, entry = vehicles[name], Registration(vehicle=vehicles[name])
        # What a refused or open request declared is a claim, and no fact about the vehicle.
        for row in (row for row in given.rows if row.verdict in ("", APPROVED)):
            for column in ("driver", "plate", "make_model"):
                setattr(entry, column, getattr(row, column) or getattr(entry, column))
        if given.named or vehicle.reference_id is None:
            entry.reference = items.get(given.reference)
        # Only changed values are registered, so that importing a file again undoes nothing done since.
        for column in registry.FIELDS:
            if getattr(entry, column) == getattr(imported[vehicle.pk], column):
                setattr(entry, column, getattr(Registration(), column))
        if any(getattr(entry, column) for column in registry.FIELDS):
            registrations.append(entry)
        for row in given.rows:
            item, reference = items.get(row.file), items.get(row.reference)
            if item and row.verdict and item.label != ON_FILE:
                verification = Verification(item=item, project=project, vehicle=vehicle, imported=True)
                verification.driver = row.driver or entry.driver or vehicle.driver
                verification.declared, verification.verdict = row.plate, item.label
                verification.reference_id = reference.image_id if reference and reference != item else None
                verifications.append(verification)
    registry.add(registrations)
    Verification.objects.bulk_create(verifications, ignore_conflicts=True)
