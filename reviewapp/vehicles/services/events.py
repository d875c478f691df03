"""What a vehicles project tells webhooks."""

from collections.abc import Sequence

from reviewapp.vehicles.models import VERDICTS, Verification
from reviewapp.webhooks.events import Event
from reviewapp.webhooks.outbox import Notice

VERDICT = Event(
    "verification.verdict", "The checks give a verdict, or a person changes one or corrects a plate"
)
EVENTS = [VERDICT]


def verdict(verification: Verification, codes: Sequence[str], *, by_person: bool) -> Notice:
    """The API's fields for a verification, without the plates and the evidence."""
    data = {
        "id": verification.pk,
        "verdict": verification.verdict,
        "reasons": list(codes),
        "decided_by": "person" if by_person else "checks" if verification.verdict in VERDICTS else None,
        "plate_corrected": bool(verification.corrected_plate),
        "vehicle": verification.vehicle and verification.vehicle.external_id,
        "driver": verification.driver or None,
        "idempotency_key": verification.key or None,
    }
    return Notice(data, item_id=verification.pk)
