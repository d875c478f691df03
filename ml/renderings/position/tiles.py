"""Cuts a rendering into a grid of tiles, and reduces each with a PCA fitted at its own position."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor

from ml.renderings.position.registration import HEIGHT, IDENTITY, WIDTH, unwarp

SIDE = 8
GRID = ROWS, COLUMNS = HEIGHT // SIDE, WIDTH // SIDE
TILES = ROWS * COLUMNS
COMPONENTS = 16
# The principal components, and the length of whatever they leave out.
DEPTH = COMPONENTS + 1
# Light and paint multiply, so a logarithm makes them add. One unit is about one grey level at mid tones.
BRIGHTNESS = (96 * np.log(np.arange(256) + 32)).astype(np.float32)
# The typical error left after registration: a shift in pixels, and a share of a 3 x 3 blur.
SHIFT_LEFT, BLUR_LEFT = 0.06, 0.06


@dataclass(frozen=True)
class Tiling:
    mean: Tensor  # (TILES, 1, SIDE * SIDE * 3)
    components: Tensor  # (TILES, SIDE * SIDE * 3, COMPONENTS) float16
    jitter: Tensor  # (TILES, DEPTH, DEPTH) covariance of what an imperfectly undone camera movement changes.

    @classmethod
    def fit(cls, images: Tensor, generator: torch.Generator) -> "Tiling":
        """Principal components at each position, by subspace iteration."""
        start = torch.randn(SIDE * SIDE * 3, COMPONENTS, generator=generator)
        means, components = [], []
        for row in images.split(SIDE, dim=1):
            tiles = _cut(row)
            means.append(tiles.mean(dim=1, keepdim=True))
            tiles -= means[-1]
            basis = start
            for _ in range(3):
                basis = torch.linalg.qr(tiles.mT @ (tiles @ basis) + basis).Q
            components.append(basis.half())
        tiling = cls(torch.cat(means), torch.cat(components), torch.empty(0))
        return replace(tiling, jitter=tiling._jitter(images[:64], generator))

    def encode(self, images: Tensor) -> Tensor:
        """(n, height, width, 3) bytes as (n, TILES, DEPTH) float16."""
        rows = []
        for row, mean, basis in zip(
            images.split(SIDE, dim=1), self.mean.split(COLUMNS), self._basis.split(COLUMNS), strict=True
        ):
            tiles = _cut(row).sub_(mean)
            inside = tiles @ basis
            whole, part = (torch.linalg.vector_norm(each, dim=2, keepdim=True) for each in (tiles, inside))
            outside = (whole**2 - part**2).clamp(min=0).sqrt()
            rows.append(torch.cat([inside, outside], dim=2).transpose(0, 1).half())
        return torch.cat(rows, dim=1)

    def _jitter(self, images: Tensor, generator: torch.Generator) -> Tensor:
        errors = torch.randn(len(images), 3, generator=generator).numpy()
        shaken = []
        for image, (across, down, soften) in zip(images.numpy(), errors, strict=True):
            moved = unwarp(image, IDENTITY + SHIFT_LEFT * np.array([[0, 0, across], [0, 0, down]]))
            share = BLUR_LEFT * float(soften)
            shaken.append(cv2.addWeighted(moved, 1 - share, cv2.GaussianBlur(moved, (3, 3), 0), share, 0))
        after = self.encode(torch.from_numpy(np.stack(shaken)))
        change = (after - self.encode(images)).float().transpose(0, 1)
        return change.mT @ change / len(images)

    @cached_property
    def _basis(self) -> Tensor:
        """Orthonormal again, which rounding to float16 had spoilt."""
        return torch.linalg.qr(self.components.float()).Q.contiguous()


def visible(warps: Tensor) -> Tensor:
    """(n, TILES): false where a moved camera saw only a part of the tile."""
    rows, columns = np.mgrid[: ROWS + 1, : COLUMNS + 1] * SIDE - 0.5
    x, y = np.einsum("nij,jrc->inrc", warps.numpy(), np.stack([columns, rows, np.ones_like(rows)]))
    inside = (x > -0.75) & (x < WIDTH - 0.25) & (y > -0.75) & (y < HEIGHT - 0.25)
    whole = inside[:, :-1, :-1] & inside[:, 1:, :-1] & inside[:, :-1, 1:] & inside[:, 1:, 1:]
    return torch.from_numpy(whole).flatten(1)


def _cut(row: Tensor) -> Tensor:
    """One row of tiles, (n, SIDE, width, 3) bytes, as (COLUMNS, n, SIDE * SIDE * 3) brightness."""
    # Eight bytes at a time move several times faster than one.
    words = row.flatten(2).view(torch.int64).unflatten(2, (COLUMNS, -1)).permute(2, 0, 1, 3).contiguous()
    flat = words.view(torch.uint8).view(COLUMNS * len(row), -1)
    return torch.from_numpy(cv2.LUT(flat.numpy(), BRIGHTNESS)).view(COLUMNS, len(row), -1)
