"""A claim's damaged parts, merged across its photos. What a person has said overrules the model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.segments import damage
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.masks import resize
from reviewapp.claims import annotations, classes, readings, runs
from reviewapp.claims.models import UNUSABLE, Layer
from reviewapp.projects.models import Item, Project
from reviewapp.training import predictions

# No doubt at all stands for a person's word, however sure the model is.
_LEAST_DOUBT = 1e-6


def best_known(item: Item) -> dict[str, tuple[Mask, NDArray[np.float32]]]:
    """By layer, at the editing size: people's mask with the raw one in its gaps, and its uncertainty."""
    return {layer: _known(item, layer) for layer in Layer.values}


def _known(item: Item, layer: str) -> tuple[Mask, NDArray[np.float32]]:
    size = runs.editing_size(item.image)
    values = annotations.mask(annotations.of(item), layer, size)
    if values is None:
        values = np.full(size[::-1], UNKNOWN, np.uint8)
    gaps = values == UNKNOWN
    doubt = gaps.astype(np.float32)
    if gaps.any() and (model := readings.of(item).get(layer)):
        # Looked up at the model's size, which has far fewer pixels.
        least = np.maximum(model.uncertainty, _LEAST_DOUBT)
        for known, table in ((values, model.classes), (doubt, least)):
            np.copyto(known, resize(table.astype(known.dtype)[model.ids], size), where=gaps)
    return values, doubt


def _pieces(item: Item) -> list[damage.Piece]:
    if item.label == UNUSABLE:
        return []
    if not item.label and (predicted := readings.pieces(predictions.of(item))) is not None:
        return predicted
    harm, harm_doubt = _known(item, Layer.DAMAGE)
    if not harm.any():
        return []
    parts, part_doubt = _known(item, Layer.PARTS)
    return damage.pieces(parts, harm, np.maximum(part_doubt, harm_doubt))


def damaged_parts(project: Project, photos: Sequence[Item]) -> list[dict[str, Any]]:
    """Largest first. Photos show the same damage again, so area and confidence are those of the best view."""
    part_names, kind_names = classes.names(project, Layer.PARTS), classes.names(project, Layer.DAMAGE)
    seen: defaultdict[int, dict[Item, list[damage.Piece]]] = defaultdict(lambda: defaultdict(list))
    for photo in photos:
        for piece in _pieces(photo):
            if piece.area >= damage.MIN_AREA:
                seen[piece.part][photo].append(piece)

    def row(part: int, views: dict[Item, list[damage.Piece]]) -> dict[str, Any]:
        on_part = part != BACKGROUND
        return {
            "part": part_names[part] if on_part else None,
            "damage": sorted({kind_names[piece.kind] for pieces in views.values() for piece in pieces}),
            "share_of_part": round(max(sum(p.share for p in ps) for ps in views.values()), 4)
            if on_part
            else None,
            "share_of_photo": round(max(sum(p.area for p in ps) for ps in views.values()), 4),
            "confidence": round(max(1 - max(p.doubt for p in ps) for ps in views.values()), 3),
            "reviewed": any(photo.label and not any(p.doubt for p in ps) for photo, ps in views.items()),
            "photos": [photo.path for photo in views],
        }

    return sorted((row(*pair) for pair in seen.items()), key=lambda found: -found["share_of_photo"])
