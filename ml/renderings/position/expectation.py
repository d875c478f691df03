"""What a rendering should look like, given its configuration, and how far each tile is from that.

A Gaussian process predicts every tile from a coarse view of the whole image, using only references
that are believed to be ok. Black paint is then expected on a black car, but not on one door of a red one.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ml.renderings.position.sample import Sample
from ml.renderings.position.tiles import DEPTH, TILES

# Components of each tile that the kernel sees.
COARSE = 4
KERNEL_WIDTH = 4.0
RIDGE = 1e-3
# Variance of a coordinate that compression and anti-aliasing account for.
NOISE = 6.0


def _context_scale(coordinates: Tensor) -> Tensor:
    """(TILES, 1) weights that even out the tiles, so that small options count beside the paint."""
    variance = coordinates[:, :, :COARSE].float().square().sum(dim=2).mean(dim=0)
    weight = (variance + 20 * NOISE) ** -0.35
    return (weight / (weight**2 * (variance + NOISE)).sum().sqrt())[:, None]


@dataclass(frozen=True)
class Deviation:
    residual: Tensor  # (n, TILES, DEPTH), whitened.
    tile_error: Tensor  # (n, TILES); about 1 at the limit of what ok renderings show.


@dataclass(frozen=True)
class Expectation:
    keys: list[str]
    references: Tensor  # (m, TILES, DEPTH) float16
    scale: Tensor  # (TILES, 1) each tile's weight in the kernel.
    whitening: Tensor  # (TILES, DEPTH, DEPTH)
    limit: Tensor  # (TILES,) energy that few references exceed.

    @classmethod
    def fit(cls, sample: Sample, chosen: Tensor, trim: float = 0) -> tuple["Expectation", Deviation]:
        """Fit on the `chosen` rows and measure all. `trim` is the share of outliers to ignore at a tile."""
        keys, scale = sample.keys, _context_scale(sample.coordinates)
        unset = torch.empty(0)
        model = cls([keys[i] for i in chosen.tolist()], sample.coordinates[chosen], scale, unset, unset)
        residual = model._residual(sample)
        usual = residual[:, chosen]
        whitening = _whitening(usual, sample.jitter)
        if trim:
            energy = _energy(usual @ whitening)
            whitening = _whitening(usual * (energy <= _quantile(energy, 1 - trim))[:, :, None], sample.jitter)
        model = replace(model, whitening=whitening)
        whitened, energy = model._whiten(sample, residual)
        # The floor keeps a tile that never varies, such as the backdrop, from magnifying noise.
        limit = _quantile(energy[:, chosen], 0.99 - 2 * trim)[:, 0] + 0.3 * energy[:, chosen].mean() + 1
        return replace(model, limit=limit), Deviation(whitened.transpose(0, 1), energy.T / limit)

    def deviation(self, sample: Sample) -> Deviation:
        whitened, energy = self._whiten(sample, self._residual(sample))
        return Deviation(whitened.transpose(0, 1), energy.T / self.limit)

    def _residual(self, sample: Sample) -> Tensor:
        """(TILES, n, DEPTH). A reference, or its twin, is predicted from the other references.

        These leave-one-out weights follow from the inverse kernel in closed form.
        """
        coordinates, visible, own = sample.coordinates, sample.visible, self._own(sample)
        exact = _kernel(self._context(coordinates), self._contexts) @ self._inverse
        known, left_out = (own >= 0).nonzero()[:, 0], own[own >= 0]
        share = exact[known, left_out] / self._inverse.diagonal()[left_out]
        exact[known] -= share[:, None] * self._inverse[left_out]
        weights = exact.float()
        residual = coordinates.flatten(1).float().addmm_(weights, self._targets, alpha=-1)
        return residual.view(-1, TILES, DEPTH).mul_(visible[:, :, None]).transpose(0, 1)

    def _whiten(self, sample: Sample, residual: Tensor) -> tuple[Tensor, Tensor]:
        """Takes each reference out of the covariance again, by the Sherman-Morrison formula."""
        whitened = residual @ self.whitening
        energy = _energy(whitened)
        leverage = energy / len(self.keys) * (self._own(sample) >= 0)
        return whitened, energy / (1 - leverage).clamp(min=1e-2)

    def _own(self, sample: Sample) -> Tensor:
        """(n,): the place of each rendering or of its twin among the references, or -1."""
        position = {key: index for index, key in enumerate(self.keys)}
        alike = ((key, *sample.twins.get(key, ())) for key in sample.keys)
        return torch.tensor([next((position[key] for key in keys if key in position), -1) for keys in alike])

    def _context(self, coordinates: Tensor) -> Tensor:
        return (coordinates[:, :, :COARSE] * self.scale).flatten(1).double()

    @cached_property
    def _contexts(self) -> Tensor:
        return self._context(self.references)

    @cached_property
    def _targets(self) -> Tensor:
        return self.references.flatten(1).float()

    @cached_property
    def _inverse(self) -> Tensor:
        kernel = _kernel(self._contexts, self._contexts) + RIDGE * torch.eye(len(self.keys))
        return torch.cholesky_inverse(torch.linalg.cholesky(kernel))


def _kernel(a: Tensor, b: Tensor) -> Tensor:
    distance = torch.addmm(_energy(b), a, b.T, alpha=-2) + _energy(a)[:, None]
    return (distance / -KERNEL_WIDTH).exp()


def _whitening(residual: Tensor, jitter: Tensor) -> Tensor:
    covariance = residual.mT @ residual / residual.shape[1] + jitter + NOISE * torch.eye(DEPTH)
    return torch.linalg.inv(torch.linalg.cholesky(covariance.double())).mT.float().contiguous()


def _energy(vectors: Tensor) -> Tensor:
    return torch.linalg.vector_norm(vectors, dim=-1).square()


def _quantile(energy: Tensor, share: float) -> Tensor:
    return energy.topk(int((1 - share) * energy.shape[1]) + 1).values[:, -1:]
