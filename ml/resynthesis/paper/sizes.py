"""How large the networks are and how long they train: one size for two cores, and one for a GPU."""

from dataclasses import dataclass

from ml.runtime.device import device

# Fewer photos than this train for fewer steps.
FULL_LENGTH_PHOTOS = 250


@dataclass(frozen=True)
class Size:
    side: int  # Photos are squashed to squares. A power of two, from 32.
    patch: int  # Divides `side`, and is a multiple of 8.
    width: int  # Filters in the first layer of each network.
    gan_steps: int
    warm_up: float  # The share of those steps that have only the L1 term.
    generator_rate: float
    detector_steps: int
    detector_rate: float


# A short run needs a higher rate than pix2pix's, and has to learn shapes before an adversary pulls at them.
SMALL = Size(
    128, 16, 16, gan_steps=2000, warm_up=0.65, generator_rate=2e-3, detector_steps=700, detector_rate=1e-3
)
FULL = Size(
    256, 32, 64, gan_steps=20_000, warm_up=0, generator_rate=2e-4, detector_steps=10_000, detector_rate=2e-4
)


def for_this_machine() -> Size:
    return FULL if device().type == "cuda" else SMALL


def steps_for(photos: int, most: int) -> int:
    return max(1, round(most * min(1, photos / FULL_LENGTH_PHOTOS) ** 0.5))
