"""Which of a model's reference renderings looks most like a given one."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

THUMBNAIL = (16, 16)


def same(keys: Sequence[str], others: Sequence[str]) -> Tensor:
    """(keys, others): true where both name one image."""
    number = {key: index for index, key in enumerate(keys)}
    return torch.tensor([number[key] for key in keys])[:, None] == torch.tensor(
        [number.get(key, -1) for key in others]
    )


def thumbnails(pixels: Tensor) -> Tensor:
    """(n, height, width, 3) bytes as (n, d) bytes that keep the colours and the layout."""
    small = torch.nn.functional.adaptive_avg_pool2d(pixels.permute(0, 3, 1, 2).float(), THUMBNAIL)
    return small.flatten(1).round().byte().contiguous()


@dataclass(frozen=True)
class References:
    keys: list[str]
    thumbnails: Tensor

    def distances(self, keys: Sequence[str], thumbnails: Tensor) -> Tensor:
        """(n, references), infinite from a rendering to itself."""
        # In float64 these sums of integers are exact, so ties fall the same way in every call.
        apart = torch.cdist(thumbnails.double(), self.thumbnails.double())
        return apart.masked_fill(same(keys, self.keys), torch.inf)

    def nearest(self, keys: Sequence[str], thumbnails: Tensor) -> list[str]:
        apart, index = self.distances(keys, thumbnails).min(dim=1)
        return [
            self.keys[i] if d < torch.inf else "" for d, i in zip(apart.tolist(), index.tolist(), strict=True)
        ]
