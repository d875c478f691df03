"""A segmenter's output cut into segments, each described by numbers, as in MetaSeg (Rottmann et al., 2020).

Segments are 8-connected. A boundary pixel has an 8-neighbour of another class; the photo's edge is no
boundary; a statistic of no pixels is 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cc3d
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ml.segments import masks
from ml.segments.arrays import BACKGROUND, MEASURES, Mask, Output
from ml.segments.measures import Maps

# The paper's fullest set, with the segment's class probabilities, place and neighbours.
CONTEXT = "all + context"
SETS = ("uncertainty only", "reduced", "all", CONTEXT)
REGIONS = ("", "_interior", "_boundary")
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Segments:
    classes: Mask  # (n,)
    removed: Mask  # (n,) the one class that encloses each, or else background.
    channels: Mask  # (classes,) the class value of each column of `probabilities`.
    probabilities: NDArray[np.float32]  # (n, classes) means over the segment.
    paper: Columns  # Each (n,).
    context: Columns

    def table(self, feature_set: str, classes: Sequence[int]) -> NDArray[np.float32]:
        """(n, features). `classes` are those that get columns of their own."""
        if feature_set == "uncertainty only":
            return np.column_stack([self.paper[name] for name in MEASURES]).astype(np.float32)
        names = [*MEASURES, "log_size"] if feature_set == "reduced" else list(self.paper)
        columns = [*(self.paper[name] for name in names), self.classes[:, None] == classes]
        if feature_set == CONTEXT:
            columns += [*self.context.values(), self.probabilities @ (self.channels[:, None] == classes)]
        return np.column_stack(columns).astype(np.float32)


def components(mask: Mask) -> NDArray[Any]:
    """(height, width) segment numbers from 0, the background's segments included."""
    return cc3d.connected_components(mask.astype(np.uint16) + 1, connectivity=8, out_dtype=np.uint32) - 1


def describe(output: Output) -> tuple[NDArray[np.uint32], Segments, Maps]:
    """Each pixel's segment, the segments, and the pixel measures."""
    winner, maps = output.measured
    ids = components(winner)
    flat = ids.ravel().astype(np.intp)
    size = np.bincount(flat)
    channel = np.zeros(len(size), np.intp)
    channel[flat] = winner.ravel()
    channels = np.array(output.classes, np.uint8)
    contact = _contact(ids, len(size))
    touched = contact @ sparse.csr_array(
        (np.ones(len(size)), (np.arange(len(size)), channel)), shape=(len(size), len(channels))
    )
    touched = touched.toarray()
    removed = np.where((touched > 0).sum(axis=1) == 1, channels[touched.argmax(axis=1)], BACKGROUND)
    probabilities = _means(output.probabilities, flat, size)
    paper = _statistics(winner, flat, maps, len(size))

    foreground = size * (channels[channel] != BACKGROUND)
    class_size = np.bincount(channel, size)[channel]
    border = np.maximum(touched.sum(axis=1), 1)
    rivals = probabilities * (np.arange(len(channels)) != channel[:, None])
    y, x = (np.indices(ids.shape, np.float32) + 0.5) / np.array(ids.shape, np.float32)[:, None, None]
    moved = np.zeros_like(x) if output.disagreement is None else output.disagreement
    # Unlike the measures, log-odds still tell sure from very sure, and the blur at edges hardly moves them.
    doubt = maps["one_minus_p"].clip(1e-6, 1 - 1e-6)
    x, y, moved, log_odds = _means(np.stack([x, y, moved, np.log(1 / doubt - 1)]), flat, size).T
    context = {
        "log_odds": log_odds,
        "x": x,
        "y": y,
        "disagreement": moved,
        "runner_up": rivals.max(axis=1),
        "share_of_class": size / class_size,
        "share_of_car": np.log(size / max(foreground.sum(), 1)),
        "class_doubt": np.bincount(channel, size * paper["one_minus_p"])[channel] / class_size,
        "photo_doubt": np.full(len(size), foreground @ paper["one_minus_p"] / max(foreground.sum(), 1)),
        "neighbours_doubt": contact @ paper["one_minus_p"] / border,
        "neighbour_classes": (touched > 0).sum(axis=1),
        "beside_background": touched @ (channels == BACKGROUND) / border,
    }
    return ids, Segments(channels[channel], removed, channels, probabilities, paper, context), maps


def _statistics(winner: Mask, flat: NDArray[np.intp], maps: Maps, n: int) -> Columns:
    """Sizes, and each measure's mean and deviation, over the whole segment, its interior and its boundary."""
    zones = 2 * flat + masks.edges(winner).ravel()

    def sums(values: NDArray[np.float64] | None) -> NDArray[Any]:
        inside, edge = np.bincount(zones, values, 2 * n).reshape(n, 2).T
        return np.stack([inside + edge, inside, edge])

    counts = sums(None)
    columns = {
        "size": counts[0] / flat.size,
        "boundary_share": counts[2] / counts[0],
        **{f"log_size{r}": np.log((count + 1) / flat.size) for r, count in zip(REGIONS, counts, strict=True)},
    }
    for name in MEASURES:
        values = maps[name].ravel().astype(np.float64) if name in maps else np.zeros(flat.size)
        mean, square = (sums(power) / np.maximum(counts, 1) for power in (values, values * values))
        deviation = np.sqrt(np.maximum(square - mean * mean, 0))
        for index, region in enumerate(REGIONS):
            columns[f"{name}{region}"] = mean[index]
            columns[f"{name}{region}_deviation"] = deviation[index]
    return columns


def _means(planes: NDArray[np.float32], flat: NDArray[np.intp], size: NDArray[np.intp]) -> NDArray[Any]:
    """(n, planes). Runs of one segment's pixels are added up first, as they lie together in memory."""
    starts = np.flatnonzero(np.diff(flat, prepend=-1))
    runs = np.add.reduceat(planes.reshape(len(planes), -1), starts, axis=1)
    owners = flat[starts]
    return np.column_stack([np.bincount(owners, plane) / size for plane in runs]).astype(np.float32)


def _contact(ids: NDArray[np.uint32], n: int) -> sparse.csr_array:
    """(n, n): how many pairs of neighbouring pixels join two segments."""
    shifts = [
        (ids[:, 1:], ids[:, :-1]),
        (ids[1:], ids[:-1]),
        (ids[1:, 1:], ids[:-1, :-1]),
        (ids[1:, :-1], ids[:-1, 1:]),
    ]
    first, second = np.hstack([(a[a != b], b[a != b]) for a, b in shifts])
    pairs = sparse.csr_array((np.ones(len(first)), (first, second)), shape=(n, n))
    return pairs + pairs.T
