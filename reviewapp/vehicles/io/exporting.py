"""Photos and their verdicts as rows. An import reads them back."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Case, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from reviewapp.exports import batches
from reviewapp.exports.interface import Exporter
from reviewapp.projects.models import Item
from reviewapp.vehicles.models import TRUSTED, Vehicle

_VEHICLE = Vehicle.objects.filter(project=OuterRef("project"), external_id=OuterRef("group__name"))


def _on_file(field: str, *, otherwise: str) -> Coalesce:
    """An import puts a trusted photo's row on file, so that row says what is on file today."""
    return Coalesce(Case(When(label__in=TRUSTED, then=Subquery(_VEHICLE.values(field)))), otherwise)


_FIELDS: dict[str, Any] = {
    "vehicle": Case(
        When(verification=None, then="group__name"), default="verification__vehicle__external_id"
    ),
    "driver": _on_file("driver", otherwise="verification__driver"),
    "plate": _on_file("plate", otherwise="verification__declared"),
    "make_model": Subquery(_VEHICLE.values("make_model")),
    # Not `Exists`, for which PostgreSQL would read every vehicle for each page.
    "reference": Subquery(Vehicle.objects.filter(reference=OuterRef("pk")).values("pk")[:1]),
    "verdict": "label",
    "reason": "decision__content__reason",
    "note": "decision__note",
    "moderator": "decision__reviewer__username",
    "automatic_verdict": "verification__answer",
    "automatic_reasons": "verification__codes",
    "plate_read": "verification__plate",
    "similarity": "verification__similarity",
    "sent_at": "verification__created_at",
    "sent_by": "verification__driver",
    "plate_declared": "verification__declared",
    "plate_corrected": "verification__corrected_plate",
}


class VehiclesExporter(Exporter):
    columns = ("file", *_FIELDS)

    def rows(self, items: QuerySet[Item], source: str) -> Iterator[tuple[Any, ...]]:
        for values in batches.rows(items, *_FIELDS.values()):
            row = dict(zip(self.columns, values, strict=True))
            row["reference"] = row["reference"] is not None
            # Read back, a photo named `reference` with an empty verdict would be trusted.
            row["verdict"] = row["verdict"] or "open"
            row["automatic_reasons"] = " ".join(row["automatic_reasons"] or ())
            yield tuple(row.values())
