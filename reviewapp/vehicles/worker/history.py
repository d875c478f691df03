"""What the project has seen before of a photo, its plate and its car. Importing this loads torch."""

from dataclasses import asdict
from typing import Any

from django.db.models import Q

from ml.vehicles.inspection import Inspection
from ml.vehicles.plates import text
from ml.vehicles.reasons import APPROVED, REVIEW
from ml.vehicles.spoof import copies
from ml.vehicles.verdict import Record
from reviewapp.images.models import Image
from reviewapp.vehicles.models import TRUSTED, Verification
from reviewapp.vehicles.services import verdicts
from reviewapp.vehicles.worker import inspections

NEAREST_PHOTOS = 6
# A resent photo that has been altered past its fingerprint is most likely one of the vehicle's own.
OWN_PHOTOS = 3
LOOK_ALIKES = 4
MAX_DRIVERS = 10


def look_up(verification: Verification, photo: Inspection, *, registered: str) -> dict[str, Any]:
    copied = _copied(verification, photo)
    photo_drivers = _drivers_of(verification, copied)
    read = photo.plate.text if photo.plate else ""
    # Written before the others' are read, so that of two checked at once at least one sees the other.
    Verification.objects.filter(pk=verification.pk).update(plate_key=text.key(read or verification.declared))
    plates = {text.key(verification.declared or registered), text.key(read)}
    plate_drivers = _drivers_with(verification, plates - {""})
    record = Record(
        declared=verification.declared,
        registered=registered,
        strict=verification.project.option("strict_plates"),
        sent_before=bool(copied),
        photo_under_another_driver=bool(photo_drivers),
        plate_under_another_driver=bool(plate_drivers),
    )
    return {
        "record": asdict(record),
        "copy_of": [image.pk for image in copied],
        "photo_drivers": photo_drivers,
        "plate_drivers": plate_drivers,
        "look_alikes": _look_alikes(verification, photo),
    }


def _copied(verification: Verification, photo: Inspection) -> list[Image]:
    project, item = verification.project, verification.item
    # A request that arrived later is the one to flag, and will be.
    earlier = project.items.filter(Q(pk__lt=item.pk) | Q(verification=None))
    brought = project.verifications.filter(pk__lt=item.pk, reference=item.image)
    same = [item.image] if earlier.filter(image=item.image).exists() or brought.exists() else []
    near = inspections.catalogue(project).fingerprints.nearest(photo.fingerprint.vector, NEAREST_PHOTOS + 1)
    # Not any photo that is yet to be inspected: it may be one that broke the checks.
    usable = Q(image__inspection__isnull=False) | Q(label__in=TRUSTED, image__set_aside=False)
    own = earlier.filter(usable, group=item.group_id).order_by("-pk")
    ids = {*near, *own.values_list("image_id", flat=True)[:OWN_PHOTOS]} - {item.image_id}
    return same + [
        image
        for image in project.images.filter(pk__in=ids)
        if copies.is_copy(photo.fingerprint, inspections.of(project, image).fingerprint)
    ]


def _drivers_of(verification: Verification, images: list[Image]) -> list[str]:
    """Other drivers who have sent these photos, or have them on file."""
    if not verification.driver or not images:
        return []
    project = verification.project
    items = project.items.filter(image__in=images).exclude(pk=verification.pk)
    sent = project.verifications.filter(item__in=items)
    on_file = project.vehicles.filter(external_id__in=items.filter(verification=None).values("group__name"))
    drivers = {*sent.values_list("driver", flat=True), *on_file.values_list("driver", flat=True)}
    return sorted(drivers - {"", verification.driver})[:MAX_DRIVERS]


def _drivers_with(verification: Verification, plates: set[str]) -> list[str]:
    """Other drivers who have this vehicle or these plates, unless a person has let this driver share them."""
    project, driver = verification.project, verification.driver
    sent = project.verifications.filter(verdicts.with_plate(plates))
    on_file = project.vehicles.filter(Q(plate_key__in=plates) | Q(pk=verification.vehicle_id or 0))
    drivers = {
        *on_file.values_list("driver", flat=True),
        *sent.filter(verdict__in=[APPROVED, REVIEW, ""]).values_list("driver", flat=True).distinct(),
    } - {"", driver}
    if drivers:
        allowed = sent.filter(verdicts.same_sender(verification), item__label=APPROVED)
        for shared in allowed.values_list("history", flat=True):
            drivers.difference_update(shared.get("plate_drivers", ()))
    return sorted(drivers)[:MAX_DRIVERS]


def _look_alikes(verification: Verification, photo: Inspection) -> list[int]:
    """Item ids, one for each of the other vehicles that look most like this one."""
    if photo.look is None:
        return []
    near = inspections.catalogue(verification.project).looks.nearest(photo.look.vector, 12 * LOOK_ALIKES)
    others = verification.project.items.filter(image__in=near).exclude(group=verification.item.group_id)
    by_group: dict[int, int] = {}
    for _, group, item in sorted(
        (near.index(image), group, item) for image, group, item in others.values_list("image", "group", "pk")
    ):
        by_group.setdefault(group, item)
    return list(by_group.values())[:LOOK_ALIKES]
