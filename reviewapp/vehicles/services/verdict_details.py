"""What is kept with a person's verdict: its reason, their choices, and what an approval puts on file."""

from collections.abc import Mapping
from typing import Any

from ml.vehicles import reasons
from ml.vehicles.plates import text
from ml.vehicles.reasons import APPROVED, REJECTED, RETAKE
from reviewapp.base import etags, locks
from reviewapp.base.api import validated
from reviewapp.base.refusals import Conflict, Refused, Stale
from reviewapp.projects.models import Item
from reviewapp.review.models import Decision
from reviewapp.vehicles.models import VERDICTS, Verification
from reviewapp.vehicles.services import loaded_verifications, registry
from reviewapp.vehicles.services.fields import ChoicesSerializer, VerdictDetailsSerializer
from reviewapp.vehicles.services.registry import Changes, OnFile

REASONS_BY_VERDICT = {
    RETAKE: ("poor_photo", *reasons.RETAKE_CODES),
    REJECTED: ("not_accepted", *reasons.MISMATCHES, *reasons.FRAUD_CODES),
}


def content(item: Item, decision: Decision, sent: Mapping[str, Any]) -> dict[str, Any]:
    """The decision's content. A choice that the request leaves out is kept from the previous verdict."""
    verification = next(iter(loaded_verifications.by_id([item.pk])), None)
    if verification is None or decision.label not in VERDICTS:
        raise Refused(f"Only a verification can be decided, with one of: {', '.join(VERDICTS)}.")
    if not verification.checked_at:
        raise Conflict("This photo is still being checked.")
    given = validated(VerdictDetailsSerializer, sent)
    reason, seen = _reason(verification, decision.label, given.pop("reason")), given.pop("on_file_etag")
    _lock_vehicle(verification)
    on_file = registry.without_approval_of(verification)
    changes = _changes(verification, on_file, given, decision.replaces) if decision.label == APPROVED else {}
    if seen not in ("", etag(on_file)):
        message = _conflict_message(verification, on_file, changes)
        raise Stale(message, overrule_with={"on_file_etag": etag(on_file)})
    plate = given["plate"] or corrected_plate(decision.replaces)
    return {**given, "reason": reason, "plate": plate, "changes": changes}


def choices(sent: Mapping[str, Any]) -> dict[str, Any]:
    return validated(ChoicesSerializer, sent)


def corrected_plate(decision: Decision | None) -> str:
    return (decision.content or {}).get("plate", "") if decision else ""


def etag(on_file: OnFile) -> str:
    return etags.of(*on_file)


def _reason(verification: Verification, label: str, given: str) -> str:
    if label == APPROVED:
        return ""
    grounds = REASONS_BY_VERDICT[label]
    if given and given not in grounds:
        raise Refused(f"The reason for “{label}” is one of: {', '.join(grounds)}.")
    return given or next((code for code in verification.codes if code in grounds), grounds[0])


def _lock_vehicle(verification: Verification) -> None:
    """One verdict on a vehicle at a time. A row lock would break the lock order: label counts come first."""
    if verification.vehicle_id:
        locks.for_transaction(f"vehicle {verification.vehicle_id}")


def _changes(
    verification: Verification, on_file: OnFile, chosen: Mapping[str, Any], standing: Decision | None
) -> Changes:
    """A field that is not chosen is filled where it is empty, and never replaced."""
    if verification.vehicle_id is None:
        return {}
    offered = OnFile(
        plate=chosen["plate"] or likely_plate(verification),
        driver=verification.driver,
        reference_id=verification.pk,
    )
    wanted = True if chosen["plate"] else None, chosen["driver"], chosen["reference"]
    earlier = changes_of(verification, standing)
    changes: Changes = {}
    for name, old, new, choice in zip(OnFile._fields, on_file, offered, wanted, strict=True):
        if choice is None and earlier is not None:
            if name in earlier:
                changes[name] = earlier[name]
        elif new and new != old and (not old if choice is None else choice):
            changes[name] = {"old": old, "new": new}
    return changes


def changes_of(verification: Verification, decision: Decision | None) -> Changes | None:
    """What this decision puts on file, or None unless it is a person's approval."""
    if decision is None or decision.label != APPROVED or decision.reviewer_id is None:
        return None
    said: dict[str, Any] = decision.content or {}
    if "changes" in said:
        return dict(said["changes"])
    # Release 0.1 recorded an approval's changes only in its registration, for as long as it stood.
    registered = registry.by_approval_of(verification)._asdict()
    if any(registered.values()):
        return {name: {"old": None, "new": new} for name, new in registered.items() if new}
    return _changes(verification, registry.without_approval_of(verification), choices(said), None)


def likely_plate(verification: Verification) -> str:
    """The plate to put on file for a vehicle without one, or '' if the driver and the photos disagree."""
    # In a blind moderator's plate field, the reading would give the checks away.
    read = "" if verification.is_audited else verification.plate
    of_reference = verification.checks.get("plate", {}).get("evidence", {}).get("reference", "")
    readings = [text.key(plate) for plate in (read, of_reference) if plate]
    if not verification.declared:
        return of_reference or read
    if not readings or text.key(verification.declared) in readings:
        return verification.declared
    return read if read and text.key(read) == text.key(of_reference) else ""


def _conflict_message(verification: Verification, on_file: OnFile, changes: Changes) -> str:
    plate = f"the plate {on_file.plate}" if on_file.plate else "no plate"
    driver = f"the driver {on_file.driver}" if on_file.driver else "no driver"
    compared = Item.objects.filter(pk=on_file.reference_id or 0, image=verification.reference_id or 0)
    if on_file.reference_id is None:
        reference = "no reference"
    else:
        reference = "the same reference" if compared.exists() else "a reference that the checks did not see"
    effect = "; ".join(in_words(changes)) or "change none of that"
    return (
        f"What is on file for {verification.vehicle} has changed. It has "
        f"{plate}, {driver} and {reference}. Your verdict would {effect}."
    )


def in_words(changes: Changes) -> list[str]:
    """Phrases that follow “would”."""
    return [
        "make this photo the reference"
        if name == "reference_id"
        else f"change the {name} from {change['old'] or 'none'} to {change['new']}"
        for name, change in changes.items()
    ]
