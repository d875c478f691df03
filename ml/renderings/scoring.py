"""What the learners share in turning their outputs into `Scores`."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.progress import Progress
from ml.renderings.learner import Rendering, Scores


def in_chunks(
    score: Callable[[Sequence[Rendering], Progress], Scores],
    renderings: Sequence[Rendering],
    size: int,
    progress: Progress,
) -> Scores:
    """Score a chunk at a time, so that only the results grow with the number of renderings."""
    if not renderings:
        raise ValueError("There are no renderings to score.")

    def report(start: int, _stage: str, done: int, _total: int) -> None:
        progress("Scoring renderings", start + done, len(renderings))

    starts = range(0, len(renderings), size)
    parts = [score(renderings[start : start + size], partial(report, start)) for start in starts]
    names = [field.name for field in fields(Scores) if field.name != "nearest_ok"]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return Scores(nearest_ok=[key for part in parts for key in part.nearest_ok], **arrays)


def boxes(heat: NDArray[np.floating]) -> NDArray[np.float32]:
    """(n, 4) left, top, right, bottom, from 0 to 1: the region around each peak that has half its heat."""
    height, width = heat.shape[1:]
    found = np.empty((len(heat), 4), np.float32)
    for index, image in enumerate(heat):
        _, regions, extents, _ = cv2.connectedComponentsWithStats((image >= image.max() / 2).astype(np.uint8))
        left, top, across, down, _ = extents[regions.flat[image.argmax()]]
        found[index] = left / width, top / height, (left + across) / width, (top + down) / height
    return found
