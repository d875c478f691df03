"""A model's reading of a photo, as a prediction stores it."""

from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from ml.segments import damage
from ml.segments.arrays import MEASURES, Reading, Segmentation
from reviewapp.claims.models import Layer
from reviewapp.projects.models import Item
from reviewapp.training import predictions
from reviewapp.training.models import Prediction

HEAT_SIDE = 384
_TABLES = ("ids", "classes", "uncertainty", "corrected", "removed", "likely")


def _jpeg(heat: np.ndarray) -> np.ndarray:
    image, file = Image.fromarray(heat), BytesIO()
    image.thumbnail((HEAT_SIDE, HEAT_SIDE))
    image.save(file, "JPEG", quality=80)
    return np.frombuffer(file.getvalue(), np.uint8)


def to_prediction(reading: Reading, *, doubt: float) -> Prediction:
    arrays: dict[str, Any] = {}
    for layer in Layer.values:
        if (found := getattr(reading, layer)) is not None:
            arrays |= {f"{layer}.{name}": getattr(found, name) for name in _TABLES}
            arrays |= {f"{layer}.{name}": _jpeg(heat) for name, heat in found.measures.items()}
    file = BytesIO()
    np.savez_compressed(file, **arrays)
    pieces = damage.predicted(reading)
    return _prediction(
        {"pieces": pieces}, doubt, reading.embedding.astype(np.float16).tobytes(), file.getvalue()
    )


def unread(why: str) -> Prediction:
    return _prediction({"pieces": None, "unread": why}, 0, b"", b"")


def _prediction(details: dict, doubt: float, signature: bytes, maps: bytes) -> Prediction:
    fields = {"score": doubt, "uncertainty": doubt, "margin": 1 - doubt, "unfamiliar": False}
    return Prediction(label="", details=details, signature=signature, heat=maps, **fields)


def pieces(prediction: Prediction | None) -> list[damage.Piece] | None:
    stored = prediction.details["pieces"] if prediction else None
    return None if stored is None else [damage.Piece(*piece) for piece in stored]


def layers(prediction: Prediction | None) -> dict[str, Segmentation]:
    """The layers that were predicted. Their `measures` hold the bytes of JPEG files."""
    if prediction is None or not prediction.heat:
        return {}
    with np.load(BytesIO(prediction.heat)) as arrays:
        return {
            layer: Segmentation(
                **{name: arrays[f"{layer}.{name}"] for name in _TABLES},
                measures={
                    name: arrays[f"{layer}.{name}"] for name in MEASURES if f"{layer}.{name}" in arrays
                },
            )
            for layer in Layer.values
            if f"{layer}.ids" in arrays
        }


def of(item: Item) -> dict[str, Segmentation]:
    return layers(predictions.of(item))
