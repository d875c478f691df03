"""Training a claims model: segmenters, then their judges and thresholds from out-of-fold predictions."""

import functools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from ml import weights as pretrained
from ml.cache import FeatureCache
from ml.progress import Progress, silent
from ml.segments import backbone, correction, meta, quality, segmenter, sides
from ml.segments.arrays import MIN_PHOTOS, Example, Reading
from ml.segments.drafts import Draft
from ml.segments.features import CONTEXT, SETS
from ml.segments.model import ClaimsModel, Layer

FOLDS = 3


@dataclass(frozen=True)
class Study:
    """A layer's segmenter, and what it makes of examples that it did not train on."""

    segmenter: segmenter.Segmenter | None
    drafts: dict[int, Draft]  # By the example's index.


def fit(
    examples: Sequence[Example],
    *,
    names: Mapping[int, str],
    cache: FeatureCache,
    weights: Path,
    seed: int,
    progress: Progress = silent,
    out_of_fold: Callable[[int, Reading], None] | None = None,
    external: bool = False,
) -> ClaimsModel:
    """Each layer is trained if MIN_PHOTOS have it labelled. `names` are those of the part classes.

    With `external`, or when a photo has one, someone else's output stands in for our part segmenter.
    `out_of_fold` gets each example's reading by heads and trees that never saw its claim. A layer whose
    labels all belong to one claim has no such heads, and is None in that claim's readings.
    """
    external = external or any(example.photo.external for example in examples)
    model = ClaimsModel(backbone.Backbone(cache, weights), {}, external)
    layers, unseen = {}, {}
    for name in ("parts", "damage"):
        if studied := study(model, name, examples, names=names, seed=seed, progress=progress):
            layers[name], scores = conclude(name, studied, seed=seed, progress=progress)
            unseen[name] = studied.drafts, dict(zip(studied.drafts, scores, strict=True))
    if out_of_fold:
        for index, example in enumerate(examples):
            progress("Reading photos out of fold", index, len(examples))
            found = {
                name: drafts[index].finish(layers[name], uncertainties[index])
                for name, (drafts, uncertainties) in unseen.items()
                if index in drafts
            }
            embedding = model.backbone.embedding(example.photo, external=external)
            out_of_fold(index, Reading(found.get("parts"), found.get("damage"), embedding))
    return replace(model, layers=layers)


def study(
    model: ClaimsModel,
    name: str,
    examples: Sequence[Example],
    *,
    names: Mapping[int, str],
    seed: int,
    progress: Progress,
) -> Study | None:
    """None where the layer needs a segmenter of ours and too few photos have it labelled."""
    claims, truths = groups(examples), [getattr(example, name) for example in examples]
    own, folds = None, {}
    if name == "damage" or not model.external:
        labelled = [(example.photo, truth) for example, truth in zip(examples, truths, strict=True) if truth]
        if len(labelled) < MIN_PHOTOS:
            return None
        pretrained.fetch(backbone.NAME, model.backbone.folder, progress)
        for done, (photo, _) in enumerate(labelled):
            progress("Looking at photos", done, len(labelled))
            model.backbone.remember(replace(photo, load=functools.cache(photo.load)))
        owners = [claim for claim, truth in zip(claims, truths, strict=True) if truth]
        folds = _folds(owners, seed)
        own = segmenter.train(
            model.backbone,
            labelled,
            [folds[claim] for claim in owners],
            twins=sides.twins(names) if name == "parts" else {},
            layer=name,
            seed=seed,
            progress=progress,
        )
    drafts = {}
    for index, (example, claim) in enumerate(zip(examples, claims, strict=True)):
        progress(f"Checking {name} on unseen photos", index, len(examples))
        seen_by_all = folds.keys() == {claim}
        if not seen_by_all and (output := model.output(own, example.photo, folds.get(claim))):
            drafts[index] = Draft.of(output, truths[index], claim)
    return Study(own, drafts)


def conclude(
    name: str, studied: Study, *, seed: int, progress: Progress, precision: float = quality.PRECISION
) -> tuple[Layer, list[meta.Scores]]:
    """The layer with its judge and thresholds, and the out-of-fold uncertainties of each draft."""
    drafts = list(studied.drafts.values())
    judge, scores = meta.fit(
        [draft.segments for draft in drafts],
        [draft.wrong(precision) for draft in drafts],
        [draft.claim for draft in drafts],
        # The other feature sets serve only the evidence, which is about parts.
        feature_sets=SETS if name == "parts" else [CONTEXT],
        seed=seed,
        progress=progress,
    )
    scored = [(d.segments, each, d.truth) for d, each in zip(drafts, scores, strict=True) if d.truth]
    return Layer(studied.segmenter, judge, correction.thresholds(scored)), scores


def groups(examples: Sequence[Example]) -> list[int]:
    """A number for each example, shared within a claim and between claims that have a photo in common."""
    joined = DisjointSet(range(len(examples)))
    first: dict[tuple[str, str], int] = {}
    for index, example in enumerate(examples):
        for bond in (("claim", example.claim), ("photo", example.photo.key)):
            joined.merge(first.setdefault(bond, index), index)
    return [joined[index] for index in range(len(examples))]


def _folds(owners: Sequence[int], seed: int) -> dict[int, int]:
    """Each claim's fold, from the claim of each photo. The largest go first, each to the emptiest fold."""
    folds, sizes = {}, [0] * FOLDS
    for claim, size in Counter(np.random.default_rng(seed).permutation(owners).tolist()).most_common():
        folds[claim] = sizes.index(min(sizes))
        sizes[folds[claim]] += size
    return folds
