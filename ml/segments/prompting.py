"""A click or a box becomes a mask, through SAM 2.1 (Ravi et al., 2024).

The image encoder takes a second and runs once a photo; each prompt then needs only the small decoder.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from ml import imagenet
from ml.cache import Arrays, FeatureCache
from ml.progress import Progress, silent
from ml.runtime import threads
from ml.runtime.device import device
from ml.runtime.loading import network
from ml.runtime.placement import placed, to_network
from ml.segments.arrays import Photo
from ml.segments.sam import decoder, encoder
from ml.weights import CATALOGUE, fetch

Point = tuple[float, float, bool]  # x and y from 0 to 1, and whether it lies on the thing wanted.
Box = tuple[float, float, float, float]  # Left, top, right and bottom, from 0 to 1.

# SAM was trained at 1024, which takes three times as long and adds under 0.02 to the IoU.
SIDE = 672
RECIPE = f"{CATALOGUE['sam2'].repo}/squashed-{SIDE}/float16"
# Islands and holes under this share of the mask are noise.
SPECK = 0.05
# What being the largest candidate costs, in expected IoU. From 1 to 2 does about as well on car parts.
SIZE_PENALTY = 1.5
# SAM's rule: a mask is stable if moving its threshold by this much each way keeps this share of it.
NUDGE, STABLE = 0.05, 0.98


def prepare(photo: Photo, *, cache: FeatureCache, weights: Path, progress: Progress = silent) -> None:
    """Put the photo's embedding in the cache, so that the first click on it need not wait."""
    _stored(photo, cache, weights, progress)


@torch.inference_mode()
def outline(
    photo: Photo,
    *,
    points: Sequence[Point],
    box: Box | None,
    size: tuple[int, int],
    cache: FeatureCache,
    weights: Path,
    progress: Progress = silent,
) -> NDArray[np.bool_]:
    """The (height, width) mask of what the prompt points at, for a `size` of (width, height)."""
    if box is None and not any(wanted for _, _, wanted in points):
        raise ValueError("Click on the part, or draw a box around it.")
    if not all(0 <= value <= 1 for value in [*(box or ()), *(v for point in points for v in point[:2])]):
        raise ValueError("Clicks and boxes must lie on the photo, with coordinates from 0 to 1.")
    arrays = _stored(photo, cache, weights, progress)
    with threads.single():
        levels = [torch.tensor(arrays[name], dtype=torch.float32, device=device()) for name in sorted(arrays)]
        logits, scores = _candidates(_decoder(fetch("sam2", weights, progress)), levels, points, box)
    best = part_sized((logits > 0).mean(axis=(1, 2)), scores)
    clicks = [(x, y) for x, y, wanted in points if wanted]
    spared = [(x, y) for x, y, wanted in points if not wanted]
    return cv2.resize(cleaned(logits[best], clicks, spared), size, interpolation=cv2.INTER_LINEAR) > 0


def part_sized(areas: NDArray[np.float64], scores: NDArray[np.float32]) -> int:
    """Which of SAM's candidates to take. By its own score, a click on a door gives the whole car."""
    return int((scores - SIZE_PENALTY * areas / (areas.max() or 1)).argmax())


def cleaned(
    logits: NDArray[np.float32], clicks: Sequence[tuple[float, float]], spared: Sequence[tuple[float, float]]
) -> NDArray[np.float32]:
    """Without specks and small holes, but for the islands under `clicks` and the holes under `spared`."""
    logits, smallest = logits.copy(), SPECK * (logits > 0).sum()
    height, width = logits.shape
    for sign, kept in ((1, clicks), (-1, spared)):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((sign * logits > 0).astype(np.uint8))
        small = stats[:, cv2.CC_STAT_AREA] < smallest
        small[0] = False
        for x, y in kept:
            small[pieces[min(int(y * height), height - 1), min(int(x * width), width - 1)]] = False
        logits[small[pieces]] *= -1
    return logits


def _candidates(
    model: decoder.Decoder, embedding: list[Tensor], points: Sequence[Point], box: Box | None
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(n, 256, 256) logits and the (n,) IoUs that SAM expects: three for a lone click, and else one."""
    # SAM takes a box as two leading points, labelled 2 and 3.
    prompt: list[tuple[float, float, int]] = [*points]
    if box:
        (left, right), (top, bottom) = sorted(box[::2]), sorted(box[1::2])
        prompt = [(left, top, 2), (right, bottom, 3), *points]
    given = torch.tensor(prompt, dtype=torch.float32, device=device())
    logits, scores = (output.cpu().numpy() for output in model(embedding, given[:, :2], given[:, 2].long()))
    if len(prompt) == 1:
        return logits[1:], scores[1:]
    stable = (logits[0] > NUDGE).sum() >= STABLE * (logits[0] > -NUDGE).sum()
    chosen = 0 if stable else 1 + scores[1:].argmax()
    return logits[chosen, None], scores[chosen, None]


@torch.inference_mode()
def _stored(photo: Photo, cache: FeatureCache, weights: Path, progress: Progress) -> Arrays:
    if arrays := cache.get(RECIPE, photo.key):
        return arrays
    model = _encoder(fetch("sam2", weights, progress))
    progress("Preparing the photo for clicks", 0, 1)
    square = np.asarray(Image.fromarray(photo.load()).resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    levels = model(to_network(imagenet.normalise(torch.tensor(square))[None]))
    arrays = {f"level{n}": level.half().contiguous().cpu().numpy() for n, level in enumerate(levels)}
    cache.put(RECIPE, photo.key, arrays)
    return arrays


@network
def _encoder(folder: Path) -> encoder.Encoder:
    return placed(encoder.load(folder), quantise=True)


@network
def _decoder(folder: Path) -> decoder.Decoder:
    # The waves that tell it where a click is need more digits than bfloat16 has.
    return placed(decoder.load(folder), dtype=torch.float32)
