"""The learned comparison of a real patch with a redrawn one: one extractor for both, then a head.

Patches are (n, 3, patch, patch) from -1 to 1. Heads give log-odds that the two are dissimilar.
`transfer` and `fake_log_odds` are the paper's two baselines, which reuse the GAN's discriminator.
"""

import copy
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.progress import Progress
from ml.resynthesis.paper import inputs
from ml.resynthesis.paper.inputs import one_hot, signed
from ml.resynthesis.paper.pix2pix import Discriminator
from ml.resynthesis.paper.sizes import Size, steps_for
from ml.runtime.device import device, fast_precision

BATCH = 64


def extractor(width: int) -> nn.Module:
    """VGG16's first seven convolutions, which see 40 pixels. Gives (n, 4 * width, patch / 4, patch / 4)."""
    layers: list[nn.Module] = []
    before = 3
    for block, depth in enumerate((2, 2, 3)):
        if block:
            layers.append(nn.MaxPool2d(2))
        for _ in range(depth):
            layers += [nn.Conv2d(before, width << block, 3, padding=1), nn.ReLU(inplace=True)]
            before = width << block
    return nn.Sequential(*layers).apply(_initialise)


def resize(channels: int, side: int) -> nn.Module:
    """A head takes both patches' features, (n, channels, side, side). This one answers for each pixel."""
    return nn.Sequential(
        nn.Conv2d(channels, channels // 2, 1),
        nn.ReLU(),
        nn.Conv2d(channels // 2, 1, 1),
        nn.Upsample(scale_factor=4, mode="bilinear"),
    )


def deconvolution(channels: int, side: int) -> nn.Module:
    return nn.Sequential(
        nn.ConvTranspose2d(channels, channels // 4, 4, 2, 1),
        nn.ReLU(),
        nn.ConvTranspose2d(channels // 4, channels // 8, 4, 2, 1),
        nn.ReLU(),
        nn.Conv2d(channels // 8, 1, 1),
    )


def fully_connected(channels: int, side: int) -> nn.Module:
    """One answer for the whole patch, as in MatchNet (Han et al., 2015)."""
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(channels * side**2, channels),
        nn.ReLU(),
        nn.Linear(channels, channels),
        nn.ReLU(),
        nn.Linear(channels, 1),
        nn.Unflatten(1, (1, 1, 1)),
    )


HEADS: dict[str, Callable[[int, int], nn.Module]] = {
    "resize": resize,
    "deconvolution": deconvolution,
    "fully connected": fully_connected,
}


class Comparer(nn.Module):
    def __init__(self, extract: nn.Module, head: nn.Module, patch: int) -> None:
        super().__init__()
        self.extract, self.head, self.patch = extract, head, patch
        self.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def new(cls, head: str, size: Size) -> "Comparer":
        return cls(extractor(size.width), HEADS[head](8 * size.width, size.patch // 4), size.patch)

    def forward(self, real: Tensor, *drawn: Tensor) -> tuple[Tensor, ...]:
        """(n, patch, patch) for the real patches against each set of redrawn ones."""
        with fast_precision():
            anchor, *others = self.extract(torch.cat([real, *drawn])).split(len(real))
            odds = self.head(torch.cat([torch.cat([anchor, other], dim=1) for other in others]))
        return odds[:, 0].float().expand(-1, self.patch, self.patch).split(len(real))

    @torch.no_grad()
    def compare(self, photo: Tensor, drawn: Tensor) -> Tensor:
        """Two (3, side, side) uint8 pictures, patch by patch. Returns (side, side)."""
        (odds,) = self(*(signed(inputs.cut(each[None], self.patch)) for each in (photo, drawn)))
        return inputs.join(odds, photo.shape[-1])


def loss(positive: Tensor, negative: Tensor, weight: float) -> Tensor:
    """Cross-entropy with λ, `weight`, on the matching pairs. The paper's equation 1 has no minimum."""
    return weight * functional.softplus(positive).mean() + functional.softplus(-negative).mean()


def train(
    comparer: Comparer, patches: inputs.Patches, size: Size, weight: float, progress: Progress
) -> Comparer:
    steps = steps_for(len(patches.photo.unique()), size.detector_steps)
    adam = torch.optim.Adam(comparer.train().parameters(), fused=True)
    for step in range(steps):
        progress("Learning to compare photos with their redrawings", step, steps)
        real, positive, negative = patches.triplets(BATCH)
        if len(real):
            adam.param_groups[0]["lr"] = size.detector_rate * min(1, 2 - 2 * step / steps)
            matching, differing = comparer(real, positive, negative)
            loss(matching, differing, weight).backward()
            adam.step()
            adam.zero_grad()
    return comparer.eval()


def _initialise(layer: nn.Module) -> None:
    """With torch's default, seven layers without normalisation pass almost nothing on."""
    if isinstance(layer, nn.Conv2d):
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")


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
