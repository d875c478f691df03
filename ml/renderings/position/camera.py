"""Registers renderings to one frame, so that a pixel always shows the same place on the car."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import cv2
import numpy as np
import torch
from torch import Tensor

from ml.cache import Arrays, FeatureCache
from ml.progress import Progress, part_of, tracked
from ml.renderings import pixels
from ml.renderings.learner import Rendering
from ml.renderings.position import registration
from ml.renderings.position.registration import HEIGHT, IDENTITY, SIZE, WIDTH, Array

# Part of the cache's keys: raise it with any change to how images are registered.
VERSION = 1
# Renderings that define the usual frame. They are the pool's first, so that cached warps outlive imports.
ANCHORS = 32
# Shifts, and zooms or turns at the corners, below these many pixels are the estimate's own error.
SHIFT_ERROR = 0.15
AFFINE_ERROR = 1.0
# A zoom or turn is believed when it leaves less than this share of the mismatch that a shift leaves.
AFFINE_GAIN = 0.8
# Renderings share no frame when most have no other whose outline correlates this well.
SHARED_FRAME = 0.65


@dataclass(frozen=True)
class Camera:
    outlines: Tensor  # (anchors, HEIGHT, WIDTH) bytes: the anchors' edge maps, in the usual frame.

    @classmethod
    def fit(cls, cache: FeatureCache, pool: Sequence[Rendering], progress: Progress) -> "Camera":
        anchors = pool[:ANCHORS]
        # Cached under the first anchor's key, so that erasing that image also removes this entry.
        recipe, key = f"camera {VERSION} of {' '.join(each.key for each in anchors)}", anchors[0].key
        arrays = cache.get(recipe, key)
        if arrays is None:
            images = pixels.read(cache, anchors, SIZE, progress).numpy()
            outlines = _in_one_frame([registration.edge_map(image) for image in images], progress)
            arrays = {"outlines": (outlines * 255).round().astype(np.uint8)}
            cache.put(recipe, key, arrays)
        return cls(torch.tensor(arrays["outlines"]))

    @cached_property
    def fixed(self) -> bool:
        """Whether the view has a fixed camera, apart from movements that registration can undo."""
        correlation = torch.corrcoef(self.outlines.flatten(1).float()).nan_to_num(1)
        # The best match of each, since a view may alternate between a few cameras or backdrops.
        best = correlation.fill_diagonal_(0).amax(dim=1)
        return len(self.outlines) < 2 or bool(best.median() >= SHARED_FRAME)

    def read(
        self, cache: FeatureCache, renderings: Sequence[Rendering], progress: Progress
    ) -> tuple[Tensor, Tensor]:
        """(n, HEIGHT, WIDTH, 3) bytes in the usual frame, and the (n, 2, 3) warps that were undone."""
        images = np.empty((len(renderings), *SIZE, 3), np.uint8)
        warps = np.tile(IDENTITY, (len(renderings), 1, 1))
        for index, rendering in enumerate(renderings):
            # A rendering that turns out to have moved is needed a second time.
            once = Rendering(rendering.key, lru_cache(rendering.load))
            images[index] = pixels.read(cache, [once], SIZE, part_of(progress, index, len(renderings)))[0]
            if not self.fixed:
                continue
            arrays = cache.get_or_set(self._recipe, once.key, partial(self._register, once, images[index]))
            if arrays:
                warps[index], images[index] = arrays["warp"], arrays["pixels"]
        return torch.from_numpy(images), torch.from_numpy(warps)

    def _register(self, rendering: Rendering, image: Array) -> Arrays:
        """The warp and the registered pixels, or nothing if the camera stood in its usual place."""
        edges = registration.edge_map(image)
        mean, deviations, solver = self._outline_space
        warp = registration.search(mean.reshape(SIZE), edges)
        # Paint and options bias a match with the mean edge map, so refine against a blend of similar anchors.
        shares = solver @ (registration.unwarp(edges, warp).ravel() - mean)
        blend = (mean + shares @ deviations).reshape(SIZE)
        warp = registration.refine(blend, edges, warp, cv2.MOTION_AFFINE)
        shift = np.column_stack([np.eye(2), registration.corner_shifts(warp).mean(axis=1)]).astype(np.float32)
        shift = registration.refine(blend, edges, shift, cv2.MOTION_TRANSLATION)
        mismatch = partial(registration.mismatch, blend, edges)
        if mismatch(warp) >= AFFINE_GAIN * mismatch(shift):
            warp = shift
        if np.abs(registration.corner_shifts(warp)).max() < SHIFT_ERROR:
            return {}
        # Interpolating at the working size would blur the edges that faults are judged by.
        original: Array = rendering.load()
        if original.shape[0] > 4 * HEIGHT:
            original = cv2.resize(original, (4 * WIDTH, 4 * HEIGHT), interpolation=cv2.INTER_AREA)
        aligned = registration.unwarp(original, registration.rescaled(warp, original.shape[:2]))
        return {"warp": warp, "pixels": cv2.resize(aligned, SIZE[::-1], interpolation=cv2.INTER_AREA)}

    @cached_property
    def _recipe(self) -> str:
        return f"camera {VERSION} {hashlib.sha256(self.outlines.numpy().tobytes()).hexdigest()}"

    @cached_property
    def _outline_space(self) -> tuple[Array, Array, Array]:
        """The mean outline, the anchors' deviations from it, and the ridge solver for blending those."""
        flat = self.outlines.flatten(1).numpy() / np.float32(255)
        deviations = flat - flat.mean(axis=0)
        gram = deviations @ deviations.T + 20 * np.eye(len(flat), dtype=np.float32)
        return flat.mean(axis=0), deviations, np.linalg.inv(gram) @ deviations


def _in_one_frame(outlines: list[Array], progress: Progress) -> Array:
    """Repeatedly align the edge maps with their mean, unless the camera does not move."""
    aligned = np.stack(outlines)
    for _ in tracked(range(4), "Finding the camera position", progress):
        mean = aligned.mean(axis=0)
        warps = [registration.search(mean, edges) for edges in outlines]
        corner_shifts = np.stack([registration.corner_shifts(warp) for warp in warps])
        shift, corner = np.abs(corner_shifts.mean(axis=2)).max(axis=1), np.abs(corner_shifts).max(axis=(1, 2))
        if np.median(shift) < 2 * SHIFT_ERROR and np.median(corner) < AFFINE_ERROR:
            break
        aligned = np.stack(list(map(registration.unwarp, outlines, warps))).clip(0, 1)
    return aligned
