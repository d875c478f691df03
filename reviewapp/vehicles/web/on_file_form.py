"""The moderator's form for what goes on file: what is there, and what the form starts with."""

from typing import Any

from ml.vehicles.reasons import APPROVED
from reviewapp.accounts.models import User
from reviewapp.review.models import Action, Decision
from reviewapp.vehicles.models import Verification
from reviewapp.vehicles.services import verdict_details
from reviewapp.vehicles.services.registry import OnFile


def initial(verification: Verification, on_file: OnFile) -> dict[str, Any]:
    """`on_file` leaves out this photo's approval. `defaults` are what approving does by itself."""
    approved = verdict_details.changes_of(verification, verification.item.decision) is not None
    if verification.vehicle is None:
        after = OnFile(plate=verdict_details.corrected_plate(verification.item.decision))
    elif approved:
        after = OnFile.of(verification.vehicle)
    else:
        after = OnFile(
            plate=on_file.plate or verdict_details.likely_plate(verification),
            driver=on_file.driver or verification.driver,
            reference_id=on_file.reference_id or verification.pk,
        )
    return {
        "vehicle": verification.vehicle_id,
        "sender": verification.driver,
        "on_file_etag": verdict_details.etag(on_file),
        "on_file": {"plate": on_file.plate, "driver": on_file.driver, "reference": on_file.reference_id},
        "defaults": {
            "plate": after.plate,
            "driver": bool(after.driver) and after.driver == verification.driver,
            "reference": after.reference_id == verification.pk,
        },
    }


def earlier_choices(verification: Verification) -> dict[User, dict[str, Any]]:
    """What each person chose with their last skip or verdict. Empty once the photo is approved."""
    item = verification.item
    if item.label == APPROVED:
        return {}
    history = item.decisions.filter(revision=item.revision).exclude(action=Action.UNDO).order_by("pk")
    latest = {each.reviewer: each for each in history.select_related("reviewer") if each.reviewer}
    return {person: chosen for person, decision in latest.items() if (chosen := _chosen(decision))}


def _chosen(decision: Decision) -> dict[str, Any]:
    said = decision.content or {}
    # Release 0.1, which had no choice of driver, stored `reference` whether or not anyone had chosen.
    names = ("plate", "reference", "driver") if "driver" in said else ("plate",)
    return {name: said[name] for name in names if said.get(name) not in (None, "")}
