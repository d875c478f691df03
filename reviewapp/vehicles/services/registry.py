"""The vehicles on file. Only imports and people's approvals write here."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from ml.vehicles.plates import text
from reviewapp.base import rows
from reviewapp.projects.models import Project
from reviewapp.vehicles.models import TRUSTED, Registration, Vehicle, Verification

FIELDS = ("driver", "plate", "make_model", "reference_id")

# By field of `OnFile`, the "old" value that an approval replaces and the "new" one.
Changes = dict[str, dict[str, Any]]

# Every decision runs these, so they are prepared.
_ON_FILE = """SELECT EXISTS (SELECT FROM vehicles_registration WHERE approved_id = %s),
                     plate, driver, reference_id FROM vehicles_vehicle WHERE id = %s"""
_AFFECTED = f"""SELECT vehicle_id FROM vehicles_registration
                WHERE approved_id = ANY({rows.array("ids")}) OR reference_id = ANY({rows.array("ids")})"""


class OnFile(NamedTuple):
    """The fields that an approval can change."""

    plate: str = ""
    driver: str = ""
    reference_id: int | None = None

    @classmethod
    def of(cls, row: Vehicle | Registration) -> "OnFile":
        return cls(row.plate, row.driver, row.reference_id)


def get_or_create(project: Project, external_ids: Collection[str]) -> dict[str, Vehicle]:
    """The vehicles with these external ids. Those that are created have nothing on file yet."""
    new = [Vehicle(project=project, external_id=name) for name in sorted(external_ids)]
    Vehicle.objects.bulk_create(new, ignore_conflicts=True)
    return {v.external_id: v for v in project.vehicles.filter(external_id__in=external_ids)}


def merged(registrations: QuerySet[Registration]) -> defaultdict[int, Registration]:
    """By vehicle id, an unsaved registration with the newest non-empty value of each field."""
    latest: defaultdict[int, Registration] = defaultdict(Registration)
    for registration in registrations.select_related("reference").order_by("pk"):
        if registration.reference and registration.reference.label not in TRUSTED:
            registration.reference = None
        for name in FIELDS:
            if value := getattr(registration, name):
                setattr(latest[registration.vehicle_id], name, value)
    return latest


def without_approval_of(verification: Verification) -> OnFile:
    """What its vehicle has on file, or would have if this photo had not been approved."""
    if verification.vehicle_id is None:
        return OnFile()
    [(registered, *on_file)] = rows.fetch(_ON_FILE, [verification.pk, verification.vehicle_id])
    if not registered:
        return OnFile(*on_file)
    others = Registration.objects.filter(vehicle=verification.vehicle_id).exclude(approved=verification.pk)
    return OnFile.of(merged(others)[verification.vehicle_id])


def by_approval_of(verification: Verification) -> OnFile:
    own = Registration.objects.filter(approved=verification.pk)
    return OnFile.of(merged(own)[verification.vehicle_id or 0])


def add(new: Sequence[Registration]) -> None:
    vehicles = _locked({entry.vehicle_id for entry in new})
    Registration.objects.bulk_create(new)
    _recompute(vehicles)


def withdraw(registrations: QuerySet[Registration]) -> None:
    vehicles = _locked(set(registrations.values_list("vehicle_id", flat=True)))
    registrations.delete()
    _recompute(vehicles)


def follow(item_ids: Collection[int], approvals: Mapping[Verification, Changes]) -> None:
    """Bring these items' registrations up to date: `approvals` are applied, and all others withdrawn."""
    affected = [vehicle_id for (vehicle_id,) in rows.fetch(_AFFECTED, {"ids": list(item_ids)})]
    changing = [found.vehicle_id for found, changes in approvals.items() if changes and found.vehicle_id]
    if not (affected or changing):
        return
    vehicles = _locked({*affected, *changing})
    if affected:
        standing = [found.pk for found, changes in approvals.items() if changes]
        Registration.objects.filter(approved__in=item_ids).exclude(approved__in=standing).delete()
    for verification, changes in approvals.items():
        if changes:
            _apply_approval(verification, changes)
    _recompute(vehicles)


def _apply_approval(verification: Verification, changes: Changes) -> None:
    """A change replaces only the value that its moderator saw, so that it undoes nothing registered since."""
    assert verification.vehicle is not None
    on_file, nothing = without_approval_of(verification)._asdict(), OnFile()._asdict()
    own, news = Registration.objects.filter(approved=verification.pk), {}
    for name, empty in nothing.items():
        outdated = own
        if name in changes and on_file[name] in (changes[name]["old"], empty):
            news[name] = changes[name]["new"]
        elif name in changes:
            # It keeps its place in the order, and counts again if what came later is taken back.
            outdated = own.exclude(**{name: changes[name]["new"]})
        outdated.update(**{name: empty})
    own.filter(**nothing).delete()
    if news:
        Registration.objects.create(vehicle=verification.vehicle, approved_id=verification.pk, **news)


def release(item_ids: Collection[int]) -> None:
    """Detach photos that are about to be erased. The plates and drivers that they put on file stay."""
    shown = Registration.objects.filter(reference__in=item_ids)
    vehicles = _locked(list(shown.values_list("vehicle_id", flat=True)))
    shown.update(reference=None)
    Registration.objects.filter(approved__in=item_ids).update(approved=None, approval_erased=True)
    _recompute(vehicles)


def _locked(ids: Collection[int]) -> list[Vehicle]:
    return list(Vehicle.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True))


def _recompute(vehicles: Sequence[Vehicle]) -> None:
    latest = merged(Registration.objects.filter(vehicle__in=vehicles))
    for vehicle in vehicles:
        for name in FIELDS:
            setattr(vehicle, name, getattr(latest[vehicle.pk], name))
        vehicle.plate_key = text.key(vehicle.plate)
    Vehicle.objects.bulk_create(
        vehicles, update_conflicts=True, update_fields=[*FIELDS, "plate_key"], unique_fields=["id"]
    )


def search(project: Project, words: str) -> QuerySet[Vehicle]:
    vehicles = project.vehicles.all()
    if not words:
        return vehicles
    return vehicles.filter(Q(external_id=words) | Q(driver=words) | Q(plate_key=text.key(words) or words))
