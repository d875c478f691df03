"""All that a moderator is shown about one verification, in plain words."""

from dataclasses import dataclass
from typing import Any

from django.urls import reverse

from ml.vehicles.plates import text
from reviewapp.images import files
from reviewapp.images.models import Image
from reviewapp.projects.models import Project
from reviewapp.teams import blinding
from reviewapp.vehicles import verdicts
from reviewapp.vehicles.models import Inspection, Verification

HISTORY = 6
CHECKS = {
    "quality": "Quality",
    "spoof": "Genuine",
    "vehicle": "Vehicle",
    "plate": "Plate",
    "same_car": "Same car",
    "duplicates": "Duplicates",
}
REASONS = {
    "blurred": "Blurred",
    "too_dark": "Too dark",
    "too_bright": "Too bright",
    "saturation": "Unnatural colours",
    "too_small": "Car too small",
    "cut_off": "Car cut off",
    "no_vehicle": "No vehicle found",
    "no_plate": "No plate found",
    "plate_unclear": "Plate hard to read",
    "angle": "Angles too far apart",
    "poor_photo": "Poor photo",
    "spoof": "Probably not a fresh photo",
    "plate_mismatch": "Not the declared plate",
    "plate_changed": "Not the reference's plate",
    "different_car": "May be another car",
    "duplicate_plate": "Another driver has this car",
    "duplicate_photo": "Another driver sent this photo",
    "no_reference": "No reference",
    "reference_unclear": "Reference unclear",
    "repeated_retakes": "Third retake in a row",
    "shadow_mode": "Shadow mode",
    "not_checked": "The checks could not run",
    "not_accepted": "Not accepted",
}
_SPOOFS = {
    "reference": "It is the reference, sent again.",
    "sent_before": "It was sent before.",
    "screenshot": "It looks like a screenshot.",
    "recapture": "It looks like a photo of a screen or print.",
}


@dataclass(frozen=True)
class Picture:
    url: str
    ratio: float
    box: list[float] | None
    facing: str
    plate: str
    plate_url: str


def _picture(project: Project, image: Image) -> Picture:
    seen = Inspection.objects.filter(image=image).only("box", "facing", "plate").first() or Inspection()
    plate_url = reverse("vehicles:plate", args=[project.slug, image.sha256]) if seen.plate else ""
    url = files.url(project, image.sha256)
    return Picture(url, image.width / image.height, seen.box, seen.facing, seen.plate, plate_url)


def _remark(name: str, found: dict[str, Any], history: dict[str, Any]) -> str:
    if name == "spoof":
        return _SPOOFS.get(found["kind"], "")
    if name == "vehicle" and found:
        bystanders = f"{found['others']} more in view" if found["others"] else ""
        return ", ".join(filter(None, [found["colour"], found["facing"], bystanders]))
    if name == "same_car" and found:
        parts = ", ".join(f"{part} {value:.2f}" for part, value in found["parts"].items())
        return f"{found['similarity']:.2f}, needs {found['threshold']:.2f} ({parts})"
    if name == "duplicates":
        return ", ".join(sorted({*history["photo_drivers"], *history["plate_drivers"]}))
    return ""


def of(verification: Verification) -> dict[str, Any]:
    project, history = verification.project, verification.history
    photo = _picture(project, verification.item.image)
    if rewound := blinding.in_hand([verification.item]).exists():
        _rewind(verification)
    reference = verification.reference and _picture(project, verification.reference)
    registered = history.get("record", {}).get("registered", "")
    theirs, strict = registered or (reference.plate if reference else ""), project.option("strict_plates")
    expected = [plate for plate in (verification.declared, theirs) if plate]
    # A character is marked when it differs from either of the two.
    marks = [text.marked(photo.plate, plate, strict=strict) for plate in expected or [photo.plate]]
    alike = project.items.select_related("image", "group").in_bulk(history.get("look_alikes", []))
    return {
        "verification": verification,
        "photo": photo,
        "reference": reference,
        "read": [(pairs[0][0], any(differs for _, differs in pairs)) for pairs in zip(*marks, strict=True)],
        "declared": text.marked(verification.declared, photo.plate or verification.declared, strict=strict),
        "theirs": text.marked(theirs, photo.plate or theirs, strict=strict),
        "registered": registered,
        "likely_plate": verdicts.likely_plate(verification),
        # Otherwise a resprayed car, or one photographed from a new side, would be flagged for ever.
        "replaces": verdicts.is_first(verification) or _outdated(verification.codes),
        "checks": [
            {"title": title, **check, "remark": _remark(name, check["evidence"], history)}
            for name, title in CHECKS.items()
            if (check := verification.checks.get(name))
        ],
        "routing": [c for c in verification.codes if c in ("repeated_retakes", "shadow_mode", "not_checked")],
        "copies": project.images.filter(pk__in=history.get("copy_of", [])),
        "earlier": _earlier(verification, only_older=rewound),
        "look_alikes": [alike[pk] for pk in history.get("look_alikes", []) if pk in alike],
    }


def _rewind(verification: Verification) -> None:
    """In memory, for a second opinion: the vehicle as the checks found it, before an approval changed it."""
    if vehicle := verification.vehicle:
        vehicle.plate = verification.history.get("on_file", {}).get("plate", "")
        # All that matters here is whether it had a reference other than this photo.
        vehicle.reference_id = None if verification.reference_id is None else 0


def _earlier(verification: Verification, *, only_older: bool) -> list[Verification]:
    """Of its car or its driver. Asked for one by one, because no index serves both."""
    others = verdicts.search(verification.project).exclude(pk=verification.pk)
    if only_older:
        # A photo that followed would give away that a retake was asked for.
        others = others.filter(pk__lt=verification.pk)
    kinds = verdicts.same_car(verification), verdicts.same_sender(verification)
    found = {other for same in kinds for other in others.filter(same)[:HISTORY]}
    return sorted(found, key=lambda other: -other.pk)[:HISTORY]


def _outdated(codes: list[str]) -> bool:
    return any(code in ("different_car", "reference_unclear", "angle") for code in codes)
