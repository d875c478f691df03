"""A claim's damaged parts, merged across its photos. What a person has said overrules the model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.segments import damage
from ml.segments.arrays import BACKGROUND, UNKNOWN, Mask
from ml.segments.masks import resize
from reviewapp.claims.models import UNUSABLE, Layer
from reviewapp.claims.services import annotations, class_changes, classes, readings, rle
from reviewapp.claims.services.class_changes import Changes
from reviewapp.projects.models import Item, Project, Split
from reviewapp.review import predictions

# An uncertainty of 0 marks a person's pixels, so the model's is kept above it.
_LEAST_DOUBT = 1e-6


def best_known(
    item: Item, content: annotations.Content, layer: str, changes: Changes
) -> tuple[Mask, NDArray[np.float32]]:
    """(mask, uncertainty) at the editing size: a person's mask, with the model's in its gaps."""
    size = rle.editing_size(item.image)
    values = annotations.mask(content, layer, size)
    if values is None:
        values = np.full(size[::-1], UNKNOWN, np.uint8)
    gaps = values == UNKNOWN
    doubt = gaps.astype(np.float32)
    if gaps.any() and (model := readings.of(item, changes).get(layer)):
        # Looked up at the model's size, which has far fewer pixels.
        least = np.maximum(model.uncertainty, _LEAST_DOUBT)
        for known, table in ((values, model.corrected), (doubt, least)):
            np.copyto(known, resize(table.astype(known.dtype)[model.ids], size), where=gaps)
    return values, doubt


class Detection(NamedTuple):
    """One piece of damage on one part, in one photo."""

    photo: Item
    piece: damage.Piece
    confirmed: bool  # A person has said both what the damage is and which part it lies on.


def _detections(item: Item, changes: Changes) -> list[Detection]:
    if item.label == UNUSABLE:
        return []
    # After a merge, only the masks tell how large a part is.
    if not item.label and not changes.steps and (predicted := readings.pieces(predictions.of(item), changes)):
        return [Detection(item, piece, False) for piece in predicted.listed]
    content = annotations.of(item, changes)
    damage_mask, damage_doubt = best_known(item, content, Layer.DAMAGE, changes)
    if not damage_mask.any():
        return []
    parts, part_doubt = best_known(item, content, Layer.PARTS, changes)
    doubt = np.maximum(part_doubt, damage_doubt)

    def within(where: NDArray[np.bool_]) -> list[damage.Piece]:
        return damage.pieces(parts, damage_mask * where, doubt) if where.any() else []

    unconfirmed = within((damage_doubt == 0) & (part_doubt > 0)) + damage.sizeable(within(damage_doubt > 0))
    return [
        *(Detection(item, piece, True) for piece in within(doubt == 0)),
        *(Detection(item, piece, False) for piece in unconfirmed),
    ]


def damaged_parts(project: Project, photos: Sequence[Item]) -> list[dict[str, Any]]:
    """Largest first. Photos show the same damage again, so area and confidence are those of the best view."""
    changes = class_changes.of(project.pk)
    part_names, kind_names = classes.names(project, Layer.PARTS), classes.names(project, Layer.DAMAGE)
    seen: defaultdict[int, dict[str, list[Detection]]] = defaultdict(lambda: defaultdict(list))
    for photo in photos:
        for detection in _detections(photo, changes):
            seen[detection.piece.part][kind_names[detection.piece.kind]].append(detection)
    rows = (_row(None if part == BACKGROUND else part_names[part], kinds) for part, kinds in seen.items())
    return sorted(rows, key=lambda row: -row["share_of_photo"])


def _row(part: str | None, kinds: Mapping[str, Sequence[Detection]]) -> dict[str, Any]:
    """One part's row. For a kind of damage that a person has confirmed, only their masks count."""
    confirmed = {kind: theirs for kind, each in kinds.items() if (theirs := [s for s in each if s.confirmed])}
    counted = {**kinds, **confirmed}.values()
    views = defaultdict(list)
    for detection in chain(*counted):
        views[detection.photo.path].append(detection.piece)
    return {
        "part": part,
        "damage": sorted(kinds),
        "confirmed_damage": sorted(confirmed),
        "share_of_part": round(max(sum(p.share for p in ps) for ps in views.values()), 4) if part else None,
        "share_of_photo": round(max(sum(p.area for p in ps) for ps in views.values()), 4),
        "confidence": round(min(1 - min(s.piece.doubt for s in each) for each in counted), 3),
        "reviewed": len(confirmed) == len(kinds),
        "photos": sorted(views),
    }


def summary(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The parts and kinds of damage alone, without the figures that every new mask moves a little."""
    return sorted(f"{row['part'] or 'no known part'} ({', '.join(row['damage'])})" for row in rows)


def hidden_for_audit(photo: Item) -> bool:
    """Held-out photos measure the model, so its prediction is hidden until the damage is reviewed."""
    audited = photo.split == Split.HELD_OUT and photo.label != UNUSABLE
    if not audited or not readings.is_read(predictions.of(photo)):
        return False
    said = annotations.mask(annotations.of(photo), Layer.DAMAGE)
    return said is None or UNKNOWN in said
