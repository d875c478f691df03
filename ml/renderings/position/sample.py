"""Renderings in the compact form that fitting and scoring work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ml.cache import FeatureCache
from ml.progress import Progress, part_of
from ml.renderings import pixels
from ml.renderings.learner import Rendering
from ml.renderings.position import palette, tiles
from ml.renderings.position.camera import Camera

# Few enough that their pixels stay in the processor's cache.
CHUNK = 64


@dataclass(frozen=True)
class Sample:
    keys: list[str]
    jitter: Tensor  # The tiling's.
    coordinates: Tensor  # (n, TILES, DEPTH) float16
    visible: Tensor  # (n, TILES)
    warps: Tensor  # (n, 2, 3)
    colours: Tensor  # (n, TILES, 3)
    twins: Mapping[str, Sequence[str]] = field(default_factory=dict)  # By key.

    def take(self, indices: Tensor) -> "Sample":
        rows = (self.coordinates[indices], self.visible[indices], self.warps[indices], self.colours[indices])
        return Sample([self.keys[index] for index in indices.tolist()], self.jitter, *rows, self.twins)

    @property
    def thumbnails(self) -> Tensor:
        return pixels.thumbnails(self.colours.unflatten(1, tiles.GRID) * (256 // palette.LEVELS))


def read(
    cache: FeatureCache,
    camera: Camera,
    tiling: tiles.Tiling,
    renderings: Sequence[Rendering],
    progress: Progress,
) -> Sample:
    parts = []
    for start in range(0, len(renderings), CHUNK):
        report = part_of(progress, start, len(renderings))
        images, warps = camera.read(cache, renderings[start : start + CHUNK], report)
        parts.append((tiling.encode(images), tiles.visible(warps), warps, palette.colours(images)))
    coordinates, visible, warps, colours = map(torch.cat, zip(*parts, strict=True))
    keys, twins = [each.key for each in renderings], {each.key: each.twins for each in renderings}
    return Sample(keys, tiling.jitter, coordinates, visible, warps, colours, twins)
