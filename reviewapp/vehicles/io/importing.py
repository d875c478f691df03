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
from reviewapp.base import names
from reviewapp.imports import bulk, patterns
from reviewapp.imports.plan import ImportOptions, Label, Place, Plan, Report
from reviewapp.projects.models import Item, Project
from reviewapp.vehicles.io import sheets
from reviewapp.vehicles.io.sheets import OPEN, Line
from reviewapp.vehicles.models import MAX_NAME, ON_FILE, SCOPE, VERDICTS, Registration, Verification
from reviewapp.vehicles.services import register

BATCH = 500
# Folders that hold many vehicles' photos, not one vehicle's.
COLLECTIONS = {"images", "photos", "pictures", "references", "vehicles", "cars", "verifications"}


@dataclass
class Dossier:
    """What an import says about one vehicle."""

    lines: list[Line] = field(default_factory=list)
    reference: str = ""
    # Whether the reference was named, and not just the first photo.
    named: bool = False


def plan(project: Project, order: ImportOptions, paths: Sequence[str], report: Report) -> Plan:
    lines = sheets.read(project, order, paths, report)
    listed = {line.file for line in lines}
    lines += [Line(file=path) for path in sorted(paths) if path not in listed]
    imported = _verifications(project, [line.file for line in lines])
    for line in lines:
        # Importing again without verdicts must not put photos on file that were refused, or still wait.
        if line.file in imported and not line.verdict:
            line.verdict = OPEN
    by_pattern = patterns.reader(order, report, fields=["vehicle", "driver", "plate"], greedy="vehicle")
    # A file that a row names as its reference belongs to that row's vehicle.
    owners = {line.reference: line for line in lines if line.reference}
    dossiers: defaultdict[str, Dossier] = defaultdict(Dossier)
    planned, arriving, usable, spoiled = Plan(), set(paths), [], set()
    for line in sorted(lines, key=lambda line: line.file in owners):
        if (found := by_pattern(line.file) if line.file else {}) is None:
            continue
        line.fill(found)
        if line.file in owners:
            line.fill({"vehicle": owners[line.file].vehicle})
        line.vehicle = line.vehicle or _by_path(line).strip()
        if trouble := line.trouble():
            report.refuse(line.file or names.printable(line.vehicle[:MAX_NAME]), trouble)
            spoiled.add(line.file)
        else:
            usable.append(line)
    for line in usable:
        # Its other row must not get a photo trusted whose refusal may stand in the row that was left out.
        if line.file and line.file in spoiled:
            continue
        dossiers[line.vehicle].lines.append(line)
        # What a driver sent stays as it was sent.
        if line.file in arriving and imported.get(line.file, True):
            planned.places[line.file] = Place("", SCOPE, line.vehicle)
    for dossier in dossiers.values():
        _choose_reference(dossier)
        for line in (line for line in dossier.lines if line.file):
            if line.undecided and line.file not in owners and line.file != dossier.reference:
                line.verdict = OPEN
            if line.verdict in VERDICTS:
                planned.labels[line.file] = Label(line.verdict, line.note, partial(_content, line))
            elif not line.verdict:
                planned.labels[line.file] = Label(ON_FILE, line.note, judges_image=False)
    report.findings.append(f"Vehicles: {len(dossiers):,}.")
    planned.finish = partial(_store, project, dossiers)
    return planned


def _verifications(project: Project, paths: Sequence[str]) -> dict[str, bool]:
    """Those of these paths that are verifications, each with whether it was imported."""
    found = Verification.objects.filter(item__project=project.pk or 0).values_list("item__path", "imported")
    return dict(found.filter(item__path__in=bulk.array(paths)))


def _by_path(line: Line) -> str:
    """A photo's folder is its vehicle, unless its row describes a vehicle of its own."""
    path = PurePosixPath(line.file)
    if line.plate:
        return text.normalise(line.plate)
    if line.make_model and line.file:
        return str(path.with_suffix(""))
    return path.stem if path.parent.name.casefold() in {"", *COLLECTIONS} else path.parent.name


def _choose_reference(dossier: Dossier) -> None:
    photos = [line for line in dossier.lines if line.file and line.verdict in ("", APPROVED)]
    named = [line.reference for line in dossier.lines if line.reference] or [
        line.file for line in photos if PurePosixPath(line.file).stem.casefold() in ("reference", "ref")
    ]
    trusted = [line.file for line in sorted(photos, key=lambda line: line.verdict) if not line.undecided]
    dossier.named, dossier.reference = bool(named), named[-1] if named else next(iter(trusted), "")


def _content(line: Line, item: Item, before: object) -> dict[str, object]:
    return {"reason": line.reason, "plate": "", "reference": False}


def _store(project: Project, dossiers: dict[str, Dossier], progress: Progress) -> None:
    ids = sorted(dossiers)
    for start in range(0, len(ids), BATCH):
        progress("Registering vehicles", start, len(ids))
        with transaction.atomic():
            _store_some(project, {name: dossiers[name] for name in ids[start : start + BATCH]})


def _store_some(project: Project, dossiers: dict[str, Dossier]) -> None:
    vehicles = register.named(project, dossiers)
    paths = {path for d in dossiers.values() for line in d.lines for path in (line.file, line.reference)}
    items = {item.path: item for item in project.items.filter(path__in=bulk.array(paths))}
    by_import = Registration.objects.filter(approved=None, approval_erased=False)
    imported = register.said(by_import.filter(vehicle__in=vehicles.values()))
    registrations, verifications = [], []
    for name, dossier in dossiers.items():
        vehicle, entry = vehicles[name], Registration(vehicle=vehicles[name])
        # What a refused or open request declared is a claim, and no fact about the vehicle.
        for line in (line for line in dossier.lines if line.verdict in ("", APPROVED)):
            for column in ("driver", "plate", "make_model"):
                setattr(entry, column, getattr(line, column) or getattr(entry, column))
        if dossier.named or vehicle.reference_id is None:
            entry.reference = items.get(dossier.reference)
        # Only news is registered, so that importing a file again undoes nothing that people did since.
        for column in register.FIELDS:
            if getattr(entry, column) == getattr(imported[vehicle.pk], column):
                setattr(entry, column, getattr(Registration(), column))
        if any(getattr(entry, column) for column in register.FIELDS):
            registrations.append(entry)
        for line in dossier.lines:
            item, reference = items.get(line.file), items.get(line.reference)
            if item and line.verdict and item.label != ON_FILE:
                verification = Verification(item=item, project=project, vehicle=vehicle, imported=True)
                verification.driver = line.driver or entry.driver or vehicle.driver
                verification.declared, verification.verdict = line.plate, item.label
                verification.reference_id = reference.image_id if reference and reference != item else None
                verifications.append(verification)
    register.amend(registrations)
    Verification.objects.bulk_create(verifications, ignore_conflicts=True)
