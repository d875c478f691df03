"""Finds and marks the model versions that learned from what an undo takes back."""

from collections.abc import Sequence

from reviewapp.base.arrays import among
from reviewapp.imports.models import Import
from reviewapp.imports.undoer import ItemChange, undoer_of
from reviewapp.projects.models import Item, Split
from reviewapp.training import versions
from reviewapp.training.models import ModelVersion


class Learners:
    """It reads each version's list of labels only once, however many batches it is asked about."""

    def __init__(self, record: Import) -> None:
        self._record = record
        self._labels: dict[int, set[int] | None] = {}

    def of(self, changes: Sequence[ItemChange]) -> list[ModelVersion]:
        """The unmarked versions that learned from the labels or images that these changes lose."""
        record = self._record
        labels = {pk for change in changes if change.takes_label for pk in change.decision_ids}
        seen_in: set[int] = set()
        if undoer_of(record.project).trains_on_unlabelled:
            images = Item.objects.filter(among(c.item_id for c in changes if c.takes_image))
            seen_in = set(images.filter(split=Split.TRAINING).values_list("scope", flat=True))
        scopes = {change.scope_id for change in changes if change.takes_label} | seen_in
        since = ModelVersion.objects.kept().filter(among(scopes, "scope"), created_at__gte=record.created_at)
        unmarked = since.exclude(undone_imports__contains=record.pk).select_related("scope").order_by("pk")
        return [v for v in unmarked if v.scope_id in seen_in or self._learned_from(v, labels)]

    def _learned_from(self, version: ModelVersion, labels: set[int]) -> bool:
        if version.pk not in self._labels:
            self._labels[version.pk] = versions.decision_ids(version)
        known = self._labels[version.pk]
        return known is None or not known.isdisjoint(labels)

    def mark(self, changes: Sequence[ItemChange]) -> int:
        """Returns how many were marked. The caller holds the scopes, so no version is being added."""
        found = self.of(changes)
        for version in found:
            version.undone_imports.append(self._record.pk)
        return ModelVersion.objects.bulk_update(found, ["undone_imports"])
