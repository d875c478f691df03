"""Held-out photos measure the model, so whoever reviews one is not told what damage the model sees in it."""

from ml.segments.arrays import UNKNOWN
from reviewapp.claims.models import UNUSABLE, Layer
from reviewapp.claims.services import annotations, readings
from reviewapp.projects.models import Item, Split
from reviewapp.review import predictions


def is_blind(photo: Item) -> bool:
    """Whether this held-out photo has a prediction to hide, because nobody has reviewed its damage yet."""
    if (
        photo.split != Split.HELD_OUT
        or photo.label == UNUSABLE
        or not readings.is_read(predictions.of(photo))
    ):
        return False
    said = annotations.mask(annotations.of(photo), Layer.DAMAGE)
    return said is None or UNKNOWN in said
