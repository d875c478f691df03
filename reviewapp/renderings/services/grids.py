"""Grids of renderings with checkboxes: the cards that are shown, and the selection that comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone

from reviewapp.accounts.models import User
from reviewapp.projects.models import Item, Project
from reviewapp.review import blinding, notes
from reviewapp.review.cards import card
from reviewapp.review.models import Lease, Source


@dataclass(frozen=True)
class Ticked:
    # Both by item id. An item without an etag is not checked for a colleague's changes.
    revisions: Mapping[int, int]
    etags: Mapping[int, str] = field(default_factory=dict)
    # The answer to "Keep or overrule?" about their labels.
    overrule: str = ""
    # The etag of their findings as the page showed them, or the answer to "Keep or overrule?".
    filed: str = ""


def cards(project: Project, items: Sequence[Item], user: User) -> list[dict[str, Any]]:
    """Cards with notes. One that the user holds for a spot check or a second opinion hides the answer."""
    held = Lease.objects.filter(item__in=items, reviewer=user, expires_at__gt=timezone.now())
    spot_checks = set(held.filter(source=Source.AUDIT).values_list("item", flat=True))
    labelled = {item.pk for item in items if item.label}
    blinding.hide_labels(items, user)
    hidden = {item.pk for item in items if item.pk in labelled and not item.label}
    written = notes.by_item([item for item in items if item.pk not in hidden])
    return [
        {
            **card(project, item, blind=item.pk in spot_checks),
            "notes": written[item.pk],
            "spot_check": item.pk in spot_checks,
            "veiled": item.pk in hidden,
        }
        for item in items
    ]
