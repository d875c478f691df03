"""Labelled photos in the form that a head trains on: reduced patches, and a sample of labelled points."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ml.progress import Progress
from ml.runtime.device import device, fast_precision, precision
from ml.segments import masks
from ml.segments.arrays import BACKGROUND, UNKNOWN, Photo, Truth
from ml.segments.backbone import THUMBNAIL, Backbone
from ml.segments.head import FEATURES, grid

Labelled = Sequence[tuple[Photo, Truth]]
LABEL_SIDE = 256
POINTS = 8192
PHOTOS_FOR_REDUCTION = 96


@dataclass(frozen=True)
class Batch:
    patches: Tensor  # (photos, side, side, FEATURES)
    thumbnails: Tensor  # (photos, THUMBNAIL, THUMBNAIL, 3)
    points: Tensor  # (photos, points, 2)
    channels: Tensor  # (photos, points) the true class of each.
    areas: Tensor  # (photos, points) the share of its photo that each stands for.
    unannotated: Tensor  # (photos, classes) whether a photo's background may hide that class.


def reduction(backbone: Backbone, labelled: Labelled, random: np.random.Generator) -> nn.Linear:
    """A half-whitening PCA of the patch features, fitted on a sample that favours small classes."""
    chosen = random.permutation(len(labelled))[:PHOTOS_FOR_REDUCTION]
    rows = []
    for photo, truth in (labelled[index] for index in chosen):
        patches = backbone.views(photo)[0]
        mask = masks.resize(truth.load(), (len(patches), len(patches))).ravel()
        chance = np.bincount(mask)[mask] ** -0.5
        rows.append(
            patches.flatten(0, 1)[random.choice(mask.size, POINTS // len(chosen), p=chance / chance.sum())]
        )
    sample = torch.cat(rows)
    variances, axes = torch.linalg.eigh(sample.T.cov())
    variances, axes = variances[-FEATURES:].clamp_min(1e-4), axes[:, -FEATURES:]
    weight = (axes * variances**-0.25 / variances.sqrt().mean().sqrt()).T.contiguous()
    layer = nn.Linear(len(axes), FEATURES, device=device())
    layer.load_state_dict({"weight": weight, "bias": -weight @ sample.mean(dim=0)})
    return layer.requires_grad_(False)


class PointDataset:
    """The training set of one layer, memory-mapped so that memory use does not grow with the project."""

    def __init__(
        self,
        backbone: Backbone,
        labelled: Labelled,
        classes: Sequence[int],
        reduce: nn.Linear,
        random: np.random.Generator,
        progress: Progress,
    ) -> None:
        views = backbone.views(labelled[0][0])
        fields = [
            *((f"view{index}", np.float16, (*view.shape[:2], FEATURES)) for index, view in enumerate(views)),
            ("thumbnail", np.uint8, (THUMBNAIL, THUMBNAIL, 3)),
            ("pixel", np.int32, (POINTS,)),
            ("channel", np.uint8, (POINTS,)),
            ("area", np.float32, (POINTS,)),
        ]
        with tempfile.TemporaryFile() as file:
            self.rows = np.memmap(file, np.dtype(fields), "w+", shape=len(labelled))
        self.unannotated = np.array(
            [[c not in t.classes and c != BACKGROUND for c in classes] for _, t in labelled]
        )
        self.places = grid(LABEL_SIDE).flatten(0, 1).numpy()
        channels = np.full(256, UNKNOWN, np.uint8)
        channels[list(classes)] = range(len(classes))
        for index, (photo, truth) in enumerate(labelled):
            progress("Preparing photos", index, len(labelled))
            with fast_precision():
                reduced = [reduce(view).half().cpu().numpy() for view in backbone.views(photo)]
            mask = channels[masks.resize(truth.load(), (LABEL_SIDE, LABEL_SIDE))]
            self.rows[index] = (*reduced, backbone.thumbnail(photo), *_points(mask, random))

    @property
    def channels(self) -> list[int]:
        """The channels that have at least one labelled point."""
        return list(np.flatnonzero(sum(np.bincount(row, minlength=256) for row in self.rows["channel"])))

    def batch(self, photos: NDArray[Any], view: int, points: int, random: np.random.Generator) -> Batch:
        start = random.integers(POINTS - points + 1)
        pixels, channels, areas = (
            self.rows[name][photos, start : start + points] for name in ("pixel", "channel", "area")
        )
        arrays = (
            self.rows[f"view{view}"][photos],
            self.rows["thumbnail"][photos],
            self.places[pixels],
            channels.astype(np.int64),
            areas,
            self.unannotated[photos],
        )
        patches, *others = (torch.from_numpy(array).to(device()) for array in arrays)
        return Batch(patches.to(precision()), *others)


def _points(mask: NDArray[np.uint8], random: np.random.Generator) -> tuple[NDArray[Any], ...]:
    """Known pixels, most of them in small classes and near edges, with the area that each stands for."""
    flat = mask.ravel()
    if (flat == UNKNOWN).all():
        return np.zeros(POINTS), np.zeros(POINTS), np.zeros(POINTS)
    near_edge = masks.edges(mask, 9).ravel()
    chance = (flat != UNKNOWN) * np.bincount(flat)[flat] ** -0.3 * (1 + 3 * near_edge)
    chance /= chance.sum()
    pixels = random.choice(flat.size, POINTS, p=chance)
    return pixels, flat[pixels], 1 / (chance[pixels] * flat.size)
