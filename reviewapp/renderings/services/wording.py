"""Plain words for a model's numbers."""

from collections.abc import Sequence

from reviewapp.renderings.labels import DEFECTIVE
from reviewapp.review.models import Prediction

SURE = 0.8


def opinion(prediction: Prediction) -> str:
    if prediction.unfamiliar:
        return "Unlike anything the model knows"
    if prediction.label == DEFECTIVE:
        return "Probably defective" if prediction.score >= SURE else "Possibly defective"
    return "Probably ok" if prediction.score <= 1 - SURE else "Possibly ok"


def place(box: Sequence[float] | None) -> str:
    if box is None:
        return "One of a kind"
    row = ("top", "", "bottom")[min(int((box[1] + box[3]) * 1.5), 2)]
    column = ("left", "", "right")[min(int((box[0] + box[2]) * 1.5), 2)]
    return f"{row} {column}".strip().capitalize() or "Centre"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes < 2:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes / 60:.1f} h"
