"""The car alone: cropped to a square, with its plate and its background painted grey."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ml import imagenet
from ml.dinov2 import network
from ml.runtime.placement import to_network
from ml.vehicles.photo import Box, Corners, Photo, Pixels

SIDE = 224
# DINOv2 sees the square as this many patches across, with a ring of one patch around it. The outline is
# convex, so a finer grid changes little. Fewer of its blocks would take a kerb or a shadow for the car.
GRID = 10
PATCH, RING = 14, SIDE // GRID  # A patch's side as DINOv2 sees it, and beside the square.
BOX_MARGIN = 0.025  # Detectors' boxes shave off mirrors and bumpers.
PLATE_SCALE = 1.15
GREY = (128, 128, 128)


class Cutout(NamedTuple):
    pixels: Pixels  # (SIDE, SIDE, 3)
    mask: NDArray[np.bool_]  # (SIDE, SIDE), True on the car.


def cut_out(photo: Photo, car: Box, plate: Corners | None, *, weights: Path) -> Cutout:
    framed = _framed(photo, car, plate)
    small = cv2.resize(framed, ((GRID + 2) * PATCH,) * 2, interpolation=cv2.INTER_AREA)
    model = network(weights)
    with torch.inference_mode():
        tokens = model.forward_features(to_network(imagenet.normalise(torch.from_numpy(small))[None]))
    mask = outline(tokens[0, model.num_prefix_tokens :].float().cpu())
    square = framed[RING:-RING, RING:-RING]
    return Cutout(np.where(mask[..., None], square, np.array(GREY, np.uint8)), mask)


def outline(patches: Tensor) -> NDArray[np.bool_]:
    """(SIDE, SIDE) from the (patches, features) of the square with its ring, row by row.

    The middle of the box is car and the ring is not. A ridge regression between the two labels the rest.
    """
    steps = (torch.arange(GRID + 2) - (GRID + 1) / 2) / (GRID / 2)
    y, x = torch.cartesian_prod(steps, steps).T
    middle, ring = x**2 + y**2 < 0.5, torch.maximum(x.abs(), y.abs()) > 1
    features = functional.normalize(patches, dim=1)
    features = features - features.mean(dim=0)
    known, labels = features[middle | ring], torch.where(middle, 1.0, -1.0)[middle | ring]
    dual = torch.linalg.solve(known @ known.T + torch.eye(len(known)), labels - labels.mean())
    votes = torch.where(middle, 1.0, features @ (known.T @ dual) + labels.mean())
    smooth = cv2.resize(votes.reshape(GRID + 2, -1).numpy(), (SIDE + 2 * RING,) * 2)
    _, regions = cv2.connectedComponents((smooth[RING:-RING, RING:-RING] > -0.3).astype(np.uint8))
    # Vehicles are nearly convex, and the hull restores windows that show the background.
    hull = cv2.convexHull(cv2.findNonZero((regions == regions[SIDE // 2, SIDE // 2]).astype(np.uint8)))
    return cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), hull, (1,)).astype(bool)


def _framed(photo: Photo, car: Box, plate: Corners | None) -> Pixels:
    """The box as a square, and its ring, without the plate. Grey where the photo ends."""
    side = SIDE + 2 * RING
    size = np.maximum([car.right - car.left, car.bottom - car.top], 1e-3) * (1 + 2 * BOX_MARGIN) * side / SIDE
    start = np.array([car.left + car.right, car.top + car.bottom]) / 2 - size / 2
    inside = np.clip([start, start + size], 0, 1)
    source = Box(*inside.ravel().tolist()).cut(photo.reduced(1024) if size.min() > 0.4 else photo.pixels)
    framed = np.full((side, side, 3), GREY, np.uint8)
    target = Box(*((inside - start) / size).ravel().tolist()).cut(framed)
    # Averaging areas enlarges in blocks.
    shrinking = source.size > target.size
    target[:] = cv2.resize(
        source, target.shape[1::-1], interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC
    )
    if plate is not None:
        corners = plate.mean(axis=0) + (plate - plate.mean(axis=0)) * PLATE_SCALE
        cv2.fillConvexPoly(framed, ((corners - start) / size * side).round().astype(np.int32), GREY)
    return framed
