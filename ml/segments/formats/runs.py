"""COCO's run-length form: lengths that alternate, outside first, down each column from the left."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from ml.segments.formats.labels import BadLabels, Size

Runs = NDArray[np.int64]


def checked(counts: str | Sequence[int], size: Size) -> Runs:
    runs = (
        _unpacked(counts.encode(errors="replace")) if isinstance(counts, str) else np.array(counts, np.int64)
    )
    pixels = size[0] * size[1]
    if runs is None or (runs < 0).any():
        raise BadLabels("its RLE counts are damaged")
    if (total := runs.sum(dtype=float)) != pixels:
        raise BadLabels(f"its RLE counts add up to {total:.0f} pixels, but {size[0]}x{size[1]} is {pixels}")
    return runs


def area(runs: Runs) -> int:
    return int(runs[1::2].sum())


def inside(runs: Runs) -> NDArray[np.bool_]:
    """The stretch from the first pixel inside, which is number `runs[0]`, to the last."""
    between = runs[1 : len(runs) // 2 * 2]
    return np.repeat(np.arange(len(between)) % 2 == 0, between)


def of_polygon(corners: NDArray[np.float64], size: Size) -> Runs:
    """Clipped to the image, pixel for pixel as COCO's own evaluation draws it."""
    if len(corners) < 3:
        return np.array([size[0] * size[1]])
    (rle,) = coco_mask.frPyObjects([corners.ravel().tolist()], size[1], size[0])
    return checked(rle["counts"].decode(), size)


def of_patch(patch: NDArray[Any], left: int, top: int, size: Size) -> Runs:
    """A (rows, columns) patch with its first pixel at (left, top), clipped to the image."""
    width, height = size
    patch = patch[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
    columns, rows = np.nonzero(np.diff(patch.T != 0, axis=1, prepend=False, append=False))
    edges = (columns + max(left, 0)) * height + rows + max(top, 0)
    return np.diff(edges, prepend=0, append=width * height)


def union(several: Sequence[Runs], size: Size) -> Runs:
    if len(several) == 1:
        return several[0]
    spans = np.concatenate([runs.cumsum()[: len(runs) // 2 * 2].reshape(-1, 2) for runs in several])
    starts, ends = np.sort(spans, axis=0).T
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    edges = np.concatenate([starts[:1], np.column_stack([ends[gaps], starts[gaps + 1]]).ravel(), ends[-1:]])
    return np.diff(edges, prepend=0, append=size[0] * size[1])


def encoded(ids: NDArray[Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each value of a (height, width) array with its compressed RLE, in one pass over the pixels."""
    flat = ids.ravel(order="F")
    edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    owners = flat[edges[:-1]]
    order = np.argsort(owners, kind="stable")
    values, firsts = np.unique(owners[order], return_index=True)
    for value, own in zip(values, np.split(order, firsts[1:]), strict=True):
        bounds = np.column_stack([edges[own], edges[own + 1]]).ravel()
        counts = np.trim_zeros(np.diff(bounds, prepend=0, append=flat.size), "b")
        rle = coco_mask.frPyObjects({"size": list(ids.shape), "counts": counts.tolist()}, *ids.shape)
        yield int(value), {"size": list(ids.shape), "counts": rle["counts"].decode()}


def _unpacked(text: bytes) -> Runs | None:
    """The counts of a compressed RLE. pycocotools does not give them, and trusts them as it decodes.

    A count is written five bits a character, lowest first; a sixth bit says that more follow. From the
    fourth on, each is the signed difference from the count two before.
    """
    codes = np.frombuffer(text, np.uint8) - np.uint8(48)
    if not codes.size or codes.max() > 63 or codes[-1] & 32:
        return None
    lasts = np.flatnonzero(codes < 32)
    lengths = np.diff(lasts, prepend=-1)
    if lengths.max() > 7:
        return None
    firsts = lasts - lengths + 1
    shifts = 5 * (np.arange(codes.size) - np.repeat(firsts, lengths))
    runs = np.add.reduceat((codes & 31).astype(np.int64) << shifts, firsts)
    runs -= (codes[lasts] >> 4).astype(np.int64) << (5 * lengths)
    for start in (1, 2):
        runs[start::2] = runs[start::2].cumsum()
    return runs
