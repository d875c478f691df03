"""Hides an item's label from the person who has leased it to give a second opinion."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from reviewapp.projects.models import Item
from reviewapp.review.models import SecondReview


def forget_label(item: Item) -> Item:
    """In memory only: the item as it was before anyone decided it."""
    item.label, item.decision = "", None
    return item


def leased(items: Sequence[Item]) -> QuerySet[SecondReview]:
    return SecondReview.objects.filter(item__in=items, holder__isnull=False, expires_at__gt=timezone.now())


def hide_labels(items: Sequence[Item], user: Any) -> bool:
    """Forget the labels of the items that this person holds. Returns whether there were any."""
    held = set(leased(items).filter(holder=user).values_list("item", flat=True))
    for item in items:
        if item.pk in held:
            forget_label(item)
    return bool(held)
