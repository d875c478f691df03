"""The vehicles on file. Only imports and people's approvals write here."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Q, QuerySet

from ml.vehicles.plates import text
from reviewapp.projects.models import Project
from reviewapp.vehicles.models import TRUSTED, Registration, Vehicle

FIELDS = ("driver", "plate", "make_model", "reference_id")


def named(project: Project, external_ids: Collection[str]) -> dict[str, Vehicle]:
    """These vehicles; those that are new have nothing on file yet."""
    new = [Vehicle(project=project, external_id=name) for name in sorted(external_ids)]
    Vehicle.objects.bulk_create(new, ignore_conflicts=True)
    return {v.external_id: v for v in project.vehicles.filter(external_id__in=external_ids)}


def said(registrations: QuerySet[Registration]) -> defaultdict[int, Registration]:
    """By vehicle id, the last thing that these registrations say of each field."""
    sums: defaultdict[int, Registration] = defaultdict(Registration)
    for registration in registrations.select_related("reference").order_by("pk"):
        if registration.reference and registration.reference.label not in TRUSTED:
            registration.reference = None
        for name in FIELDS:
            if value := getattr(registration, name):
                setattr(sums[registration.vehicle_id], name, value)
    return sums


def amend(new: Sequence[Registration], *, withdrawn: Collection[int] = ()) -> None:
    """Add registrations, and take back those that approvals of the `withdrawn` items made."""
    gone = Registration.objects.filter(approved__in=withdrawn)
    affected = gone | Registration.objects.filter(reference__in=withdrawn)
    touched = {*affected.values_list("vehicle_id", flat=True), *(entry.vehicle_id for entry in new)}
    if not touched:
        return
    vehicles = _locked(touched)
    earlier = {entry.approved_id: entry for entry in gone}
    # An approval that is only confirmed keeps its place, or it would undo all that was registered since.
    kept = {entry.approved_id for entry in new if _repeats(entry, earlier.get(entry.approved_id))}
    gone.exclude(approved__in=kept).delete()
    Registration.objects.bulk_create(entry for entry in new if entry.approved_id not in kept)
    _add_up(vehicles)


def _repeats(entry: Registration, earlier: Registration | None) -> bool:
    return (
        earlier is not None
        and (entry.driver, entry.reference_id) == (earlier.driver, earlier.reference_id)
        and entry.plate in (earlier.plate, entry.vehicle.plate)
    )


def release(item_ids: Collection[int]) -> None:
    """These photos are about to be erased. What their approvals put on file stays, but for the reference."""
    shown = Registration.objects.filter(reference__in=item_ids)
    vehicles = _locked(list(shown.values_list("vehicle_id", flat=True)))
    shown.update(reference=None)
    Registration.objects.filter(approved__in=item_ids).update(approved=None, approval_erased=True)
    _add_up(vehicles)


def _locked(ids: Collection[int]) -> list[Vehicle]:
    return list(Vehicle.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True))


def _add_up(vehicles: Sequence[Vehicle]) -> None:
    sums = said(Registration.objects.filter(vehicle__in=vehicles))
    for vehicle in vehicles:
        for name in FIELDS:
            setattr(vehicle, name, getattr(sums[vehicle.pk], name))
        vehicle.plate_key = text.key(vehicle.plate)
    Vehicle.objects.bulk_create(
        vehicles, update_conflicts=True, update_fields=[*FIELDS, "plate_key"], unique_fields=["id"]
    )


def search(project: Project, words: str) -> QuerySet[Vehicle]:
    vehicles = project.vehicles.all()
    if not words:
        return vehicles
    return vehicles.filter(Q(external_id=words) | Q(driver=words) | Q(plate_key=text.key(words) or words))
