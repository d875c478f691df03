"""Lines of text in a region of a photo."""

import cv2
import numpy as np

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import networks, quads
from ml.vehicles.plates.decoding import Steps
from ml.vehicles.plates.quads import Quad

# The detector marks a line's core. These are PP-OCR's settings for finding it and growing it back.
CORE = 0.25
GROWTH = 1.6
MIN_MEAN = 0.35
LONGEST = 10  # In heights. Bounds the time that a banner takes.


def find_lines(pixels: Pixels, region: Quad, scale: float) -> list[Quad]:
    """Turned rectangles, in the coordinates of `pixels`. The detector sees the region at `scale`."""
    width, height = (
        max(1, round(side * scale / networks.STRIDE)) * networks.STRIDE for side in quads.size(region)
    )
    likely = networks.text_map(quads.straightened(pixels, region, width, height))
    count, cores, boxes, _ = cv2.connectedComponentsWithStats((likely > CORE).astype(np.uint8))
    lines = []
    for core in range(1, count):
        left, top, across, down, area = boxes[core]
        window = np.s_[top : top + down, left : left + across]
        inside = cores[window] == core
        if area < 12 or likely[window][inside].mean() < MIN_MEAN:
            continue
        points = np.argwhere(inside)[:, ::-1] + (left + 0.5, top + 0.5)
        centre, (long, short), angle = cv2.minAreaRect(points.astype(np.float32))
        long, short = long + 1, short + 1
        margins = GROWTH * long * short / (long + short)
        corners = cv2.boxPoints((centre, (long + margins, short + margins), angle))
        line = quads.ordered(np.asarray(corners, np.float32))
        lines.append(quads.moved(line, quads.rectangle(0, 0, width, height), region))
    return lines


def recognise(pixels: Pixels, line: Quad) -> Steps:
    width, height = quads.size(line)
    across = round(networks.LINE_HEIGHT * float(np.clip(width / height, 1, LONGEST)))
    return networks.characters(quads.straightened(pixels, line, across, networks.LINE_HEIGHT))
