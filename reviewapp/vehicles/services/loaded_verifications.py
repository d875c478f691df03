"""Reads and writes the verifications that a decision is about, in prepared statements.

With `select_related` and `bulk_update`, writing and planning these took a third of a decision's time.
"""

from collections.abc import Sequence

from reviewapp.base import rows
from reviewapp.projects.models import Item
from reviewapp.review.models import Decision
from reviewapp.vehicles.models import Vehicle, Verification

_VERIFICATION, _VEHICLE = rows.Columns(Verification, "v", deferred={"history"}), rows.Columns(Vehicle, "c")
_ITEM, _DECISION = rows.Columns(Item, "i"), rows.Columns(Decision, "d")
_READ = f"""SELECT {_VERIFICATION}, {_VEHICLE}, {_ITEM}, {_DECISION} FROM vehicles_verification v
    JOIN projects_item i ON i.id = v.item_id LEFT JOIN review_decision d ON d.id = i.decision_id
    LEFT JOIN vehicles_vehicle c ON c.id = v.vehicle_id
    WHERE v.item_id = ANY({rows.array("ids")}) ORDER BY v.item_id"""

_DECIDED = {"verdict": "text", "change": "bigint", "corrected_plate": "text", "corrected_key": "text"}
_COLUMNS = {"item_id": "bigint", **_DECIDED}
_WRITE = f"""UPDATE vehicles_verification v SET {", ".join(f"{name} = new.{name}" for name in _DECIDED)}
    FROM unnest({", ".join(rows.array(*column) for column in _COLUMNS.items())})
        AS new ({", ".join(_COLUMNS)})
    WHERE v.item_id = new.item_id"""


def by_id(item_ids: Sequence[int]) -> list[Verification]:
    """Each with its vehicle, its item and the item's decision."""
    found = []
    for row in map(iter, rows.fetch(_READ, {"ids": list(item_ids)})):
        verification, vehicle = _VERIFICATION.read(row), _VEHICLE.read(row)
        item, decision = _ITEM.read(row), _DECISION.read(row)
        item.decision = decision if decision.pk else None
        verification.item, verification.vehicle = item, vehicle if vehicle.pk else None
        found.append(verification)
    return found


def save_verdicts(verifications: Sequence[Verification]) -> None:
    """Stores the fields that a person's decision changes."""
    rows.fetch(_WRITE, {name: [getattr(each, name) for each in verifications] for name in _COLUMNS})
