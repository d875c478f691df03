"""How unsure a segmenter is at each pixel, by the four measures of the segment uncertainty paper."""

import numpy as np
from numpy.typing import NDArray

Maps = dict[str, NDArray[np.float32]]


def measure(
    probabilities: NDArray[np.float32], feature_norm: NDArray[np.float32] | None
) -> tuple[NDArray[np.uint8], Maps]:
    """The likeliest channel at each pixel, and the measures by name, each (height, width).

    There is a gradient score only where the segmenter shows its features.
    """
    shape = probabilities.shape[1:]
    winner = np.zeros(shape, np.uint8)
    best, second, entropy, others = (np.zeros(shape, np.float32) for _ in range(4))
    # One channel at a time stays in the processor's cache, which a reduction over all of them does not.
    for channel, p in enumerate(probabilities):
        np.putmask(winner, p > best, np.uint8(channel))
        loser = np.minimum(best, p)
        np.maximum(best, p, out=best)
        np.maximum(second, loser, out=second)
        others += loser * loser
        entropy -= p * np.log(p + np.float32(1e-30))
    maps = {
        "one_minus_p": 1 - best,
        "one_minus_margin": 1 - best + second,
        "entropy": entropy / np.float32(np.log(max(2, len(probabilities)))),
    }
    if feature_norm is not None:
        maps["gradient"] = np.sqrt(others) * feature_norm
    return winner, maps


def heat_maps(maps: Maps, feature_norm: NDArray[np.float32] | None) -> dict[str, NDArray[np.uint8]]:
    """The measures in 256 levels. The gradient score has no bound but the photo's largest feature norm."""
    if feature_norm is not None:
        maps = maps | {"gradient": maps["gradient"] / max(feature_norm.max(), 1e-6)}
    return {name: (values * 255 + 0.5).clip(0, 255).astype(np.uint8) for name, values in maps.items()}
