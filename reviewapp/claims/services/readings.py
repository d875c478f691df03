"""Converts between the model's output for a photo (a `Reading`) and the `Prediction` row that stores it."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from ml.segments import damage
from ml.segments.arrays import MEASURES, Reading, Segmentation, Unexpected
from reviewapp.claims.models import Layer
from reviewapp.claims.services import class_changes, rle
from reviewapp.claims.services.class_changes import Changes
from reviewapp.images.encoding import encode
from reviewapp.projects.models import Item
from reviewapp.review import predictions
from reviewapp.review.models import Prediction

HEAT_SIDE = 384
UNEXPECTED = "unexpected"
_TABLES = ("ids", "classes", "uncertainty", "corrected", "removed", "likely")


def _jpeg(heat: np.ndarray) -> np.ndarray:
    image = Image.fromarray(heat)
    image.thumbnail((HEAT_SIDE, HEAT_SIDE))
    return np.frombuffer(encode(image, "JPEG", quality=80), np.uint8)


def to_prediction(reading: Reading, *, doubt: float, size: tuple[int, int]) -> Prediction:
    """`size` is the photo's editing size."""
    arrays: dict[str, Any] = {}
    for layer in Layer.values:
        if (found := getattr(reading, layer)) is not None:
            arrays |= {f"{layer}.{name}": getattr(found, name) for name in _TABLES}
            arrays |= {f"{layer}.{name}": _jpeg(heat) for name, heat in found.measures.items()}
    if regions := reading.unexpected:
        arrays |= {f"{UNEXPECTED}.{name}": getattr(regions, name) for name in ("heat", "regions", "scores")}
        if regions.imagined is not None:
            arrays[f"{UNEXPECTED}.imagined"] = _jpeg(regions.imagined)
    file = BytesIO()
    np.savez_compressed(file, **arrays)
    details = {
        **_stored(damage.predicted(reading.parts, reading.damage, size)),
        "learned": reading.learned,
        UNEXPECTED: len(regions.scores) if regions else 0,
    }
    return _prediction(details, doubt, reading.embedding.astype(np.float16).tobytes(), file.getvalue())


def _stored(found: damage.Predicted | None) -> dict[str, Any]:
    return {"pieces": found and found.raw, "listed": found and found.listed}


def unread(why: str) -> Prediction:
    return _prediction({**_stored(None), "unread": why}, 0, b"", b"")


def _prediction(details: dict, doubt: float, signature: bytes, maps: bytes) -> Prediction:
    fields = {"score": doubt, "uncertainty": doubt, "margin": 1 - doubt, "unfamiliar": False}
    return Prediction(label="", details=details, signature=signature, heat=maps, **fields)


def is_read(prediction: Prediction | None) -> bool:
    return prediction is not None and "unread" not in prediction.details


def completed(prediction: Prediction) -> dict[str, Any]:
    """The prediction's details. An earlier release did not store `listed`, so the masks supply it."""
    if "listed" in prediction.details:
        return dict(prediction.details)
    found, size = _stored_layers(prediction), rle.editing_size(prediction.item.image)
    return {**prediction.details, **_stored(damage.predicted(found.get("parts"), found.get("damage"), size))}


def has_pieces(prediction: Prediction | None) -> bool:
    return prediction is not None and prediction.details["pieces"] is not None


def pieces(prediction: Prediction | None, changes: Changes) -> damage.Predicted | None:
    """Pieces of classes that were merged stay apart, so their shares of a part do not add up."""
    if prediction is None or not has_pieces(prediction):
        return None
    details = completed(prediction)
    parts, kinds = (changes.table(layer) for layer in Layer.values)
    listed, raw = (
        [
            damage.Piece(int(parts[part]), int(kinds[kind]), *rest)
            for part, kind, *rest in details[key]
            if kinds[kind]
        ]
        for key in ("listed", "pieces")
    )
    return damage.Predicted(listed, raw)


def learned(prediction: Prediction, layer: str, changes: Changes) -> list[int]:
    """The classes that the model could have found. At most, those that its version was trained for."""
    values = prediction.details.get("learned", {}).get(layer, prediction.version.settings[layer])
    return changes.values(layer, values)


def layers(prediction: Prediction | None, changes: Changes) -> dict[str, Segmentation]:
    """The layers that were predicted. Their `measures` hold the bytes of JPEG files."""
    found = {layer: changes.segmentation(layer, each) for layer, each in _stored_layers(prediction).items()}
    for layer, values in prediction.details.get("learned", {}).items() if prediction else ():
        # All that it can find has moved, so its background would pass for "there is nothing".
        if changes.moved(layer, values) and not any(changes.values(layer, values)):
            del found[layer]
    return found


def _stored_layers(prediction: Prediction | None) -> dict[str, Segmentation]:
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


def unexpected(prediction: Prediction | None) -> Unexpected | None:
    """Its `imagined` holds the bytes of a JPEG file."""
    if prediction is None or not prediction.heat:
        return None
    with np.load(BytesIO(prediction.heat)) as arrays:
        found = {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{UNEXPECTED}.")}
    return Unexpected(**found) if found else None


def pictures(prediction: Prediction | None, layer: str) -> Mapping[str, np.ndarray | None]:
    """The bytes of JPEG files, by name."""
    if layer == UNEXPECTED and (regions := unexpected(prediction)):
        return {"heat": _jpeg(regions.heat), "imagined": regions.imagined}
    found = _stored_layers(prediction).get(layer)
    return found.measures if found else {}


def unexpected_count(prediction: Prediction | None) -> int:
    return int(prediction.details.get(UNEXPECTED, 0)) if prediction else 0


def of(item: Item, changes: Changes | None = None) -> dict[str, Segmentation]:
    """Pass the project's `changes` to save a query for each photo."""
    return layers(predictions.of(item), changes or class_changes.of(item.project_id))
