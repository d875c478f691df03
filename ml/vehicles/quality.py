"""Whether a photo shows the car well enough to judge it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from ml.vehicles.photo import WHOLE, Box, Photo, Pixels
from ml.vehicles.sharpness import edge_widths

# The rim of a car's box is mostly background, which may be sharp or white when the car is not.
CORE = Box(0.08, 0.08, 0.92, 0.92)
# The car is measured at about this many pixels square, so a better camera changes no figure.
SIDE = 320
SMALLEST_SIDE = 140  # A plate's characters are then about 7 pixels high.
SMALLEST_SHARE = 0.03
DEFOCUS, SHAKE = 1.65, 2.1  # Mean and largest edge width. A cheap phone stays under 1.55 and 1.75.
# A box this near the photo's left, top, right or bottom touches it. Detectors stop short of the top.
TOUCHING = np.array([0.012, 0.06, 0.012, 0.012])
# A whole car touches the border only with a bumper, roof or tyres. With this share of a side, it is cut off.
SECTION = 0.75


@dataclass(frozen=True)
class Quality:
    faults: tuple[str, ...]
    measures: dict[str, float]


def assess(photo: Photo, car: Box | None, mask: NDArray[np.bool_] | None = None) -> Quality:
    """`mask` is the car's outline over its box. Without it, a car that touches the border is cut off."""
    box = car or WHOLE
    height, width = box.cut(photo.pixels).shape[:2]
    pixels = photo.reduced(1600)
    grey, scene = CORE.cut(_resized_grey(box.cut(pixels))), Photo(pixels).reduced(200)
    widths = edge_widths(grey)
    shadows, middle, highlights = np.percentile(grey, [5, 50, 98])
    measures = {
        "defocus": widths.mean(),
        "shake": widths.max(),
        "shadows": shadows,
        "middle": middle,
        "highlights": highlights,
        "blown": (grey >= 245).mean(),
        "scene": np.median(scene.max(axis=2)),
        "scene_blown": (scene.min(axis=2) >= 245).mean(),
        **_colours(scene),
        "side": np.sqrt(height * width),
        "share": height * width / (photo.height * photo.width),
        "section": _section(car, np.ones((1, 1), bool) if mask is None else mask) if car else 0,
    }
    # A black car still has glints or a lit scene, and a white one has dark tyres and glass.
    dark = highlights < 70 or max(middle, measures["scene"]) < 20
    washed_out = shadows > 70 or measures["scene_blown"] > 0.45
    bright = measures["blown"] > (0.28 if washed_out else 0.5) or shadows > 130
    small = measures["side"] < SMALLEST_SIDE or measures["share"] < SMALLEST_SHARE
    off_colour = measures["colour"] < 4 or measures["vivid"] > 0.45 or measures["garish"] > 0.06
    found = {
        # Some other faults cause blur or lost colour, and their own hints help the driver more.
        "blurred": (measures["defocus"] > DEFOCUS or measures["shake"] > SHAKE) and not (small or dark),
        "too_dark": dark,
        "too_bright": bright,
        "saturation": off_colour and not (dark or bright),
        "too_small": small,
        "cut_off": measures["section"] >= SECTION,
    }
    faults = tuple(fault for fault, present in found.items() if present)
    return Quality(faults, {name: round(float(value), 3) for name, value in measures.items()})


def _section(car: Box, mask: NDArray[np.bool_]) -> float:
    """The largest share of the car's height or width that lies along a border of the photo."""
    touching = np.array([car.left, car.top, 1 - car.right, 1 - car.bottom]) < TOUCHING
    # The mask reaches a little beyond the box.
    row, column = (int(0.045 * length) for length in mask.shape)
    sides = mask[:, column], mask[row], mask[:, -1 - column], mask[-1 - row]
    return float((touching * [side.mean() for side in sides]).max())


def _resized_grey(car: Pixels) -> Pixels:
    grey = cv2.cvtColor(car, cv2.COLOR_RGB2GRAY)
    scale = SIDE / np.sqrt(grey.size)
    size = [max(1, round(length * scale)) for length in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC))


def _colours(scene: Pixels) -> dict[str, float]:
    """The strongest colour; the share that is fully saturated; and that share without its commonest hue.

    Paint is vivid in one hue, and a filter in all of them.
    """
    hue, saturation, value = cv2.split(cv2.cvtColor(scene, cv2.COLOR_RGB2HSV))
    shares = np.bincount(hue[(saturation > 215) & (value > 60)] // 10, minlength=18) / hue.size
    paint = (np.roll(shares, 1) + shares + np.roll(shares, -1)).max()
    colour = float(np.percentile(np.ptp(scene, axis=2), 99.95))
    return {"colour": colour, "vivid": shares.sum(), "garish": shares.sum() - paint}
