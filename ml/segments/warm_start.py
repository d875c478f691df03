"""Going on from a trained model when only a few labels are new.

Only the tuned copies of the heads learn them. The heads of the folds, the meta-classifiers and the detector
stay as they are, so what they said out of fold still holds, and none of them meets its own fold.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ml.progress import Progress
from ml.segments import folds, segmenter
from ml.segments.arrays import UNKNOWN, Example
from ml.segments.model import ClaimsModel, Layer

# A layer starts afresh once the labels that came later exceed this share of those that it started with.
MAX_GROWTH = 0.25


@dataclass(frozen=True)
class Start:
    model: ClaimsModel  # Every photo that it learned from is still among the examples.
    layers: frozenset[str]  # Those that go on. Any other is trained afresh.
    new: Collection[int]  # The examples whose labels it has not learned.
    read: Collection[int] = ()  # The examples whose out-of-fold readings by it the caller has.


def plan(
    model: ClaimsModel,
    examples: Sequence[Example],
    *,
    names: Mapping[int, str],
    new: Collection[int],
    read: Collection[int] = (),
) -> Start | None:
    """None if no layer can go on."""
    kept = [name for name in model.layers if _can_go_on(model.layers[name], name, examples, names, new)]
    return Start(model, frozenset(kept), new, read) if kept else None


def _can_go_on(
    layer: Layer, name: str, examples: Sequence[Example], names: Mapping[int, str], new: Collection[int]
) -> bool:
    added = [truth for index in new if (truth := getattr(examples[index], name))]
    if not layer.labels or layer.later_labels + len(added) > MAX_GROWTH * layer.labels:
        return False
    if None in folds.unseen(examples, layer.folds):
        return False
    if (own := layer.segmenter) is None:
        return True
    # Renaming a class can change which are each other's mirror images.
    mirror = None if own.mirror is None else own.mirror.tolist()
    if segmenter.channels(set(own.classes), segmenter.opposites_in(name, names)) != (own.classes, mirror):
        return False
    # A few steps cannot teach a class from nothing.
    return all(np.isin(truth.load(), [*own.learned, UNKNOWN]).all() for truth in added)


def go_on(start: Start, name: str, examples: Sequence[Example], *, seed: int, progress: Progress) -> Layer:
    """One of `start.layers`, having learned the new labels."""
    layer, model = start.model.layers[name], start.model
    labelled = {i: (each.photo, truth) for i, each in enumerate(examples) if (truth := getattr(each, name))}
    new = [labelled.pop(index) for index in sorted(start.new) if index in labelled]
    own = layer.segmenter
    if own and new:
        model.look_at([photo for photo, _ in new], progress)
        earlier = list(labelled.values())
        own = segmenter.tune(own, model.backbone, new, earlier, layer=name, seed=seed, progress=progress)
    return replace(layer, segmenter=own, later_labels=layer.later_labels + len(new))
