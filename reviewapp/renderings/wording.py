"""Plain words for a model's numbers."""

from reviewapp.renderings.labels import DEFECTIVE
from reviewapp.training.models import Prediction

SURE = 0.8


def opinion(prediction: Prediction) -> str:
    if prediction.unfamiliar:
        return "Unlike anything the model knows"
    if prediction.label == DEFECTIVE:
        return "Probably defective" if prediction.score >= SURE else "Possibly defective"
    return "Probably ok" if prediction.score <= 1 - SURE else "Possibly ok"
