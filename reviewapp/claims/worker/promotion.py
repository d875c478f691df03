"""Whether a new version's masks are clearly worse than the active one's."""

from collections.abc import Sequence

from django.core.exceptions import ObjectDoesNotExist

from ml.segments import bootstrap
from ml.segments.quality import miou
from reviewapp.claims.models import REVIEWED, Layer
from reviewapp.claims.services import annotations, readings
from reviewapp.claims.services.class_changes import Changes
from reviewapp.projects.models import Item, Split
from reviewapp.review.models import Prediction

MIN_CLAIMS = 5
# A loss smaller than this is noise between two trainings, however many photos show it.
MIN_LOSS = 0.01


def promotion_blocker(
    items: Sequence[Item], predictions: Sequence[Prediction], class_changes: Changes
) -> str:
    changes: dict[str, list[tuple[float, int]]] = {layer: [] for layer in Layer.values}
    for item, prediction in zip(items, predictions, strict=True):
        if item.split != Split.HELD_OUT or item.label != REVIEWED:
            continue
        try:
            new, old = readings.layers(prediction, class_changes), readings.of(item, class_changes)
            content = annotations.of(item, class_changes)
        except ObjectDoesNotExist:
            continue  # Erased or replaced since training began.
        for layer in new.keys() & old.keys() & content.keys():
            scores = []
            for found in (new[layer], old[layer]):
                truth = annotations.mask(content, layer, (found.ids.shape[1], found.ids.shape[0]))
                assert truth is not None
                scores.append(miou(found.classes[found.ids], truth) or 0)
            changes[layer].append((scores[0] - scores[1], item.group_id))
    for layer, photos in changes.items():
        # A claim's photos err together, so it is claims that are counted and resampled.
        claims = [claim for _, claim in photos]
        if len(set(claims)) >= MIN_CLAIMS:
            interval = bootstrap.mean([change for change, _ in photos], claims)
            if interval and interval[2] < -MIN_LOSS:
                return f"its masks of {layer} were clearly worse on {len(set(claims))} held-out claims."
    return ""
