"""The paper's two baselines, which reuse the GAN's discriminator."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.device import fast_precision
from ml.resynthesis.paper.dissimilarity import Comparer, fully_connected
from ml.resynthesis.paper.pix2pix import Discriminator
from ml.resynthesis.paper.sizes import Size
from ml.resynthesis.paper.squares import one_hot, signed


def transfer(critic: Discriminator, size: Size) -> Comparer:
    """The discriminator's first three layers, frozen, under a fully connected head that is yet to train.

    Their mask channels are left blank: a negative's mask would give it away, as no mask can on a new photo.
    """
    blank_mask = nn.ZeroPad3d((0, 0, 0, 0, critic.classes, 0))
    frozen = copy.deepcopy(critic.layers[:3]).requires_grad_(False)
    head = fully_connected(8 * size.width, size.patch // 8)
    return Comparer(nn.Sequential(blank_mask, frozen), head, size.patch)


@torch.no_grad()
def fake_log_odds(critic: Discriminator, classes: Sequence[int], photo: Tensor, mask: Tensor) -> Tensor:
    """(side / 8, side / 8) log-odds, by the whole discriminator, that a photo is no real one of its mask."""
    with fast_precision():
        odds = critic(one_hot(mask[None], classes), signed(photo[None]))
    # Each of the last two layers drops half a cell all round.
    return -functional.pad(odds, (1, 1, 1, 1), mode="replicate")[0]
