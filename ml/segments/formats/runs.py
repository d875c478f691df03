"""COCO's run-length form: lengths that alternate, outside first, down each column from the left."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from ml.segments.formats.labels import BadLabels, Size

Runs = NDArray[np.int64]


def checked(counts: str | Sequence[int], size: Size, place: str) -> Runs:
    runs = (
        _unpacked(counts.encode(errors="replace")) if isinstance(counts, str) else np.array(counts, np.int64)
    )
    pixels = size[0] * size[1]
    if runs is None or (runs < 0).any():
        raise BadLabels(f"{place}: its RLE counts are damaged. Export the labels again.")
    if (total := runs.sum(dtype=float)) != pixels:
        raise BadLabels(
            f"{place}: its RLE counts add up to {total:.0f} pixels, but a {size[0]}x{size[1]} image "
            f"has {pixels}. Export the labels again."
        )
    return runs


def of_polygons(polygons: Sequence[Sequence[float]], size: Size) -> Runs:
    """Their union, clipped to the image, pixel for pixel as COCO's own evaluation draws it."""
    union = coco_mask.merge(coco_mask.frPyObjects(list(polygons), size[1], size[0]))
    return checked(union["counts"].decode(), size, "A polygon")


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
