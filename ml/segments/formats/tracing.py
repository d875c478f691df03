"""A mask as polygons that give exactly its pixels again."""

from collections import defaultdict
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

Ring = NDArray[np.int32]  # (n, 2): corners of pixels, as x and y.


def polygons(mask: NDArray[np.bool_]) -> Iterator[Ring]:
    """One for each 8-connected piece, along its pixels' edges. A slit of no width leads to each hole."""
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    if not width:
        return
    patch = mask[top : top + height, left : left + width]
    # OpenCV traces the centres of the outermost pixels. At twice the size, each is next to one corner.
    doubled = patch.view(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    pieces = defaultdict(list)
    for number, (contour, outer) in enumerate(zip(contours, hierarchy[0, :, 3].tolist(), strict=True)):
        ring = (contour[:, 0].astype(np.int32) + 1) // 2
        pieces[number if outer < 0 else outer].append(ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)])
    for rings in pieces.values():
        yield _turns(_joined(rings, patch)) + np.array([left, top], np.int32)


def _joined(rings: list[Ring], patch: NDArray[np.bool_]) -> Ring:
    """A piece's outline and holes as one path. Each slit runs straight up from a hole to the next ring."""
    if len(rings) == 1:
        return rings[0]
    # Each starts at its top left, and the highest comes first: that is the outline.
    rings = [np.roll(ring, -np.lexsort(ring.T)[0], axis=0) for ring in rings]
    rings.sort(key=lambda ring: ring[0, 1])
    places = {(x, y): (n, at) for n, ring in enumerate(rings) for at, (x, y) in enumerate(ring.tolist())}
    detours: defaultdict[int, list[tuple[int, Ring]]] = defaultdict(list)
    for number in reversed(range(len(rings))):
        ring, stretches, start = rings[number], [], 0
        for at, detour in sorted(detours.pop(number, ()), key=lambda pair: pair[0]):
            stretches += [ring[start : at + 1], detour]
            start = at
        path = np.concatenate([*stretches, ring[start:], ring[:1]])
        if number:
            x, y = ring[0].tolist()
            outside = np.flatnonzero(~patch[:y, x])
            above, at = places[x, int(outside[-1]) + 1 if outside.size else 0]
            detours[above].append((at, path))
    return path[:-1]


def _turns(path: Ring) -> Ring:
    """Without the points that lie on a straight stretch."""
    directions = np.sign(np.roll(path, -1, axis=0) - path)
    return path[(directions != np.roll(directions, 1, axis=0)).any(axis=1)]
