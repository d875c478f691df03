"""All that a moderator is shown about one verification, in plain words."""

from dataclasses import dataclass
from typing import Any

from django.urls import reverse

from ml.vehicles.plates import text
from reviewapp.accounts.models import User
from reviewapp.images import files
from reviewapp.images.models import Image
from reviewapp.projects.models import Item, Project
from reviewapp.review import blinding
from reviewapp.vehicles.models import Inspection, Verification
from reviewapp.vehicles.services import registry, verdicts
from reviewapp.vehicles.web import on_file_form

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
    plate: str
    plate_url: str


def _picture(project: Project, image: Image, *, blind: bool = False) -> Picture:
    """Even whether a car or a plate was found in it is the checks' opinion."""
    found = None if blind else Inspection.objects.filter(image=image).only("box", "plate").first()
    seen = found or Inspection()
    plate_url = reverse("vehicles:plate", args=[project.slug, image.sha256]) if seen.plate else ""
    url = files.url(project, image.sha256)
    return Picture(url, image.width / image.height, seen.box, seen.plate, plate_url)


def _remark(name: str, found: dict[str, Any]) -> str:
    if name == "spoof":
        return _SPOOFS.get(found["kind"], "")
    if name == "vehicle" and found:
        bystanders = f"{found['others']} more in view" if found["others"] else ""
        return ", ".join(filter(None, [found["colour"], found["facing"], bystanders]))
    if name == "same_car" and found:
        parts = ", ".join(f"{part} {value:.2f}" for part, value in found["parts"].items())
        return f"{found['similarity']:.2f}, needs {found['threshold']:.2f} ({parts})"
    return ""


def of(verification: Verification, viewer: User) -> dict[str, Any]:
    project, history = verification.project, verification.history
    second_opinion = blinding.hide_labels([verification.item], viewer)
    blind, on_file = verification.is_blind, registry.without_approval_of(verification)
    photo = _picture(project, verification.item.image, blind=blind)
    # The reference that an approval would keep or replace, where it is not the one that the checks had.
    others = Item.objects.exclude(pk=verification.pk).exclude(image=verification.reference_id)
    current = others.filter(pk=on_file.reference_id or 0).select_related("image").first()
    shown = verification.reference or (current and current.image)
    reference = _picture(project, shown) if shown else None
    left = {} if second_opinion else on_file_form.earlier_choices(verification)
    return {
        "verification": verification,
        "blind": blind,
        "photo": photo,
        "reference": reference,
        "other_reference": current,
        "form": on_file_form.initial(verification, on_file) | {"chosen": left.pop(viewer, {})},
        "left_by_others": left.items(),
        **_plates(verification, photo.plate, on_file.plate or (reference.plate if reference else "")),
        # These come from the records and cannot be seen in the photo, so a blind moderator gets them too.
        "copies": project.images.filter(pk__in=history.get("copy_of", [])),
        "other_drivers": sorted({*history.get("photo_drivers", ()), *history.get("plate_drivers", ())}),
        "earlier": _earlier(verification, only_older=second_opinion),
        **({} if blind else _opinion(verification)),
    }


def _plates(verification: Verification, read: str, theirs: str) -> dict[str, Any]:
    """Each plate's characters, with whether they differ. The reading is held against both others."""
    strict, declared = verification.project.option("strict_plates"), verification.declared
    expected = [plate for plate in (declared, theirs) if plate]
    marks = [text.marked(read, plate, strict=strict) for plate in expected or [read]]
    return {
        "read": [(pairs[0][0], any(differs for _, differs in pairs)) for pairs in zip(*marks, strict=True)],
        "declared": text.marked(declared, read or theirs or declared, strict=strict),
        "theirs": text.marked(theirs, read or declared or theirs, strict=strict),
    }


def _opinion(verification: Verification) -> dict[str, Any]:
    codes, look_alikes = verification.codes, verification.history.get("look_alikes", [])
    alike = verification.project.items.select_related("image", "group").in_bulk(look_alikes)
    return {
        "checks": [
            {"title": title, **check, "remark": _remark(name, check["evidence"])}
            for name, title in CHECKS.items()
            if (check := verification.checks.get(name))
        ],
        "routing": [code for code in codes if code in ("repeated_retakes", "shadow_mode", "not_checked")],
        "looks_changed": any(code in ("different_car", "reference_unclear", "angle") for code in codes),
        "look_alikes": [alike[pk] for pk in look_alikes if pk in alike],
    }


def _earlier(verification: Verification, *, only_older: bool) -> list[Verification]:
    """Other verifications of its car or its driver, in two queries because no index serves both."""
    others = verdicts.search(verification.project).exclude(pk=verification.pk)
    if only_older:
        # A photo that followed would give away that a retake was asked for.
        others = others.filter(pk__lt=verification.pk)
    kinds = verdicts.same_car(verification), verdicts.same_sender(verification)
    found = {other for same in kinds for other in others.filter(same)[:HISTORY]}
    return sorted(found, key=lambda other: -other.pk)[:HISTORY]
