"""Photos and their verdicts as rows. An import reads them back."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Case, OuterRef, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from reviewapp.exports import batches
from reviewapp.exports.interface import Exporter
from reviewapp.projects.models import Item
from reviewapp.vehicles.models import TRUSTED, Vehicle

COLUMNS = (
    *(
        "file",
        "vehicle",
        "driver",
        "plate",
        "make_model",
        "reference",
        "verdict",
        "reason",
        "note",
        "moderator",
    ),
    *("automatic_verdict", "automatic_reasons", "plate_read", "similarity", "sent_at"),
    *("sent_by", "plate_declared", "plate_corrected"),
)


def rows(items: QuerySet[Item]) -> Iterator[tuple[Any, ...]]:
    vehicle = Vehicle.objects.filter(project=OuterRef("project"), external_id=OuterRef("group__name"))

    def fact(name: str, claim: str) -> Coalesce:
        """An import puts a trusted photo's row on file, so that row says what is on file today."""
        return Coalesce(Case(When(label__in=TRUSTED, then=Subquery(vehicle.values(name)))), claim)

    table = batches.rows(
        items,
        Case(When(verification=None, then="group__name"), default="verification__vehicle__external_id"),
        fact("driver", "verification__driver"),
        fact("plate", "verification__declared"),
        Subquery(vehicle.values("make_model")),
        # Asked whether one exists, PostgreSQL would read every vehicle for each page.
        Subquery(Vehicle.objects.filter(reference=OuterRef("pk")).values("pk")[:1]),
        "label",
        "decision__content__reason",
        "decision__note",
        "decision__reviewer__username",
        *(f"verification__{name}" for name in ("answer", "codes", "plate", "similarity", "created_at")),
        "verification__driver",
        "verification__declared",
        "verification__corrected_plate",
    )
    for found in table:
        row = dict(zip(COLUMNS, found, strict=True))
        row["reference"] = row["reference"] is not None
        # Read back, a photo named `reference` with an empty verdict would be trusted.
        row["verdict"] = row["verdict"] or "open"
        row["automatic_reasons"] = " ".join(row["automatic_reasons"] or ())
        yield tuple(row.values())


class VehiclesExporter(Exporter):
    columns = COLUMNS

    def rows(self, items: QuerySet[Item], source: str) -> Iterator[tuple[Any, ...]]:
        return rows(items)
