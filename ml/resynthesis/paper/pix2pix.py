"""A conditional GAN from mask to photo (Isola et al., 2017): a U-Net against a 70-pixel PatchGAN.

Masks are one-hot (n, classes, side, side), and pictures are (n, 3, side, side) from -1 to 1.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.progress import Progress
from ml.resynthesis.paper.inputs import Squares, levels, one_hot, signed
from ml.resynthesis.paper.sizes import Size, steps_for
from ml.runtime.device import device, fast_precision
from ml.segments.arrays import UNKNOWN

BATCH = 4
L1_WEIGHT = 100
DISCRIMINATOR_RATE = 2e-4
# Photos are enlarged by up to this and cropped. They are not mirrored, which would swap left and right parts.
JITTER = 286 / 256


class Generator(nn.Module):
    """Halves the side down to one pixel and doubles it back, with a skip at each level."""

    def __init__(self, classes: Sequence[int], size: Size) -> None:
        super().__init__()
        self.classes = tuple(classes)
        widths = [size.width * min(2**level, 8) for level in range(size.side.bit_length() - 1)]
        last = len(widths) - 1
        self.down = nn.ModuleList(
            _down(before, after, normalised=0 < level < last)
            for level, (before, after) in enumerate(pairwise([len(classes), *widths]))
        )
        self.up = nn.ModuleList(
            _up(before * (2 if level else 1), after, dropout=0.5 if level < 3 else 0)
            for level, (before, after) in enumerate(pairwise(widths[::-1]))
        )
        self.paint = nn.ConvTranspose2d(2 * size.width, 3, 4, 2, 1)

    def forward(self, masks: Tensor) -> Tensor:
        skips = [masks]
        for down in self.down:
            skips.append(down(skips[-1]))
        features = skips.pop()
        for up in self.up:
            features = torch.cat([up(features), skips.pop()], dim=1)
        return self.paint(features).float().tanh()

    @torch.no_grad()
    def draw(self, labels: Tensor) -> Tensor:
        """(n, side, side) class values as (n, 3, side, side) uint8."""
        with fast_precision():
            return torch.cat([levels(self(one_hot(some, self.classes))) for some in labels.split(16)])


class Discriminator(nn.Module):
    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.classes = classes
        self.layers = nn.Sequential(
            _down(classes + 3, width, normalised=False),
            _down(width, 2 * width),
            _down(2 * width, 4 * width),
            _down(4 * width, 8 * width, stride=1),
            nn.Conv2d(8 * width, 1, 4, 1, 1),
        )

    def forward(self, masks: Tensor, pictures: Tensor) -> Tensor:
        """(n, side / 8 - 2, side / 8 - 2) log-odds that each patch is a real photo of its mask."""
        return self.layers(torch.cat([masks, pictures.to(masks.dtype)], dim=1))[:, 0].float()


def train(squares: Squares, size: Size, progress: Progress) -> tuple[Generator, Discriminator]:
    """Dropout is off afterwards, unlike in pix2pix, so that a photo always gets the same score."""
    generator, critic = Generator(squares.classes, size), Discriminator(len(squares.classes), size.width)
    steps, schedules = steps_for(len(squares.photos), size.gan_steps), []
    for network, rate in ((generator, size.generator_rate), (critic, DISCRIMINATOR_RATE)):
        network.apply(_initialise).to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
        adam = torch.optim.Adam(network.parameters(), rate, betas=(0.5, 0.999), fused=True)
        schedules.append(torch.optim.lr_scheduler.LambdaLR(adam, lambda step: min(1, 2 - 2 * step / steps)))
    for step in range(steps):
        progress("Learning to redraw photos", step, steps)
        photos, labels = _jittered(squares, torch.randint(len(squares.photos), (BATCH,)))
        generator_loss, critic_loss = losses(
            generator, critic if step >= size.warm_up * steps else None, photos, labels
        )
        if critic_loss is not None:
            critic_loss.backward(inputs=list(critic.parameters()), retain_graph=True)
        generator_loss.backward(inputs=list(generator.parameters()))
        for schedule in schedules:
            schedule.optimizer.step()
            schedule.optimizer.zero_grad()
            schedule.step()
    return generator.eval(), critic.eval()


def losses(
    generator: Generator, critic: Discriminator | None, photos: Tensor, labels: Tensor
) -> tuple[Tensor, Tensor | None]:
    """The generator's and the discriminator's. Neither sees the pixels whose label is UNKNOWN."""
    masks, known = one_hot(labels, generator.classes), (labels != UNKNOWN)[:, None]
    with fast_precision():
        real, drawn = photos * known, generator(masks) * known
        distance = L1_WEIGHT * functional.l1_loss(drawn, real)
        if critic is None:
            return distance, None
        # One batch, or its statistics alone would tell the discriminator which kind it has.
        on_real, on_drawn = critic(torch.cat([masks, masks]), torch.cat([real, drawn])).chunk(2)
    critic_loss = (functional.softplus(-on_real) + functional.softplus(on_drawn)).mean() / 2
    return distance + functional.softplus(-on_drawn).mean(), critic_loss


def _jittered(squares: Squares, chosen: Tensor) -> tuple[Tensor, Tensor]:
    side = squares.masks.shape[-1]
    larger = int(torch.randint(side, round(side * JITTER) + 1, ()))
    top, left = torch.randint(larger - side + 1, (2,)).tolist()
    photos = functional.interpolate(signed(squares.photos[chosen]), larger, mode="bilinear")
    labels = functional.interpolate(squares.masks[chosen, None].float(), larger, mode="nearest-exact")[:, 0]
    window = ..., slice(top, top + side), slice(left, left + side)
    return photos[window], labels[window]


def _down(before: int, after: int, *, normalised: bool = True, stride: int = 2) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, 4, stride, 1, bias=not normalised),
        nn.BatchNorm2d(after) if normalised else nn.Identity(),
        nn.LeakyReLU(0.2, inplace=True),
    )


def _up(before: int, after: int, *, dropout: float) -> nn.Module:
    return nn.Sequential(
        nn.ConvTranspose2d(before, after, 4, 2, 1, bias=False),
        nn.BatchNorm2d(after),
        nn.Dropout(dropout),
        nn.ReLU(),
    )


def _initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.normal_(layer.weight, 0, 0.02)
    if isinstance(layer, nn.ConvTranspose2d):
        # Equal weights for the four output phases, or a short run leaves a chequerboard on every picture.
        layer.weight.data = functional.interpolate(layer.weight.data[..., :2, :2], scale_factor=2)
