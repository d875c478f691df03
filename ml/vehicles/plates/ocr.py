"""PP-OCR's text detector and recogniser, run from the ONNX files that the rapidocr package installs."""

import string
import unicodedata
from importlib.metadata import distribution

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ml.runtime import loading
from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads
from ml.vehicles.plates.quads import Quad
from ml.vehicles.plates.text import normalise

LINE_HEIGHT = 48  # Of the crops that the recogniser takes.
STRIDE = 32  # The detector takes multiples of this.
# The detector marks a shrunken core of each line. PP-OCR's thresh, unclip_ratio and box_thresh restore it.
CORE_THRESHOLD, UNCLIP_RATIO, BOX_THRESHOLD = 0.25, 1.6, 0.35
MAX_ASPECT = 10  # The widest crop, in heights. It bounds the time that a banner takes.

LATIN = string.digits + string.ascii_uppercase + "ÄÖÜÅČŠŽ"
PROVINCES = "京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼"
# Class 0 is CTC's blank, which also takes spaces, dashes and whatever an emblem is mistaken for.
# The last class is any other Chinese character.
ALPHABET = "_" + LATIN + PROVINCES + "?"

Steps = NDArray[np.float32]  # (steps, len(ALPHABET)): probabilities from left to right along a line.


def find_lines(pixels: Pixels, region: Quad, scale: float) -> list[Quad]:
    """Rotated rectangles, in the coordinates of `pixels`. The detector sees the region at `scale`."""
    width, height = (max(1, round(side * scale / STRIDE)) * STRIDE for side in quads.size(region))
    probability = _run("det", quads.rectify(pixels, region, width, height))[0]
    count, cores, boxes, _ = cv2.connectedComponentsWithStats((probability > CORE_THRESHOLD).astype(np.uint8))
    lines = []
    for core in range(1, count):
        left, top, across, down, area = boxes[core]
        window = np.s_[top : top + down, left : left + across]
        inside = cores[window] == core
        if area < 12 or probability[window][inside].mean() < BOX_THRESHOLD:
            continue
        points = np.argwhere(inside)[:, ::-1] + (left + 0.5, top + 0.5)
        centre, (long, short), angle = cv2.minAreaRect(points.astype(np.float32))
        long, short = long + 1, short + 1
        margins = UNCLIP_RATIO * long * short / (long + short)
        corners = cv2.boxPoints((centre, (long + margins, short + margins), angle))
        line = quads.ordered(np.asarray(corners, np.float32))
        lines.append(quads.project(line, quads.rectangle(0, 0, width, height), region))
    return lines


def recognise(pixels: Pixels, line: Quad) -> Steps:
    width, height = quads.size(line)
    across = round(LINE_HEIGHT * float(np.clip(width / height, 1, MAX_ASPECT)))
    return characters(quads.rectify(pixels, line, across, LINE_HEIGHT))


def characters(line: Pixels) -> Steps:
    return _run("rec", line) @ _classes()


def _run(network: str, pixels: Pixels) -> NDArray[np.float32]:
    bgr = pixels[..., ::-1].transpose(2, 0, 1)[None].astype(np.float32, order="C")
    return _session(network).run(None, {"x": bgr / 127.5 - 1})[0][0]


@loading.network
def _session(network: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The inputs are small: more threads would cost more CPU than they save time.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Importing rapidocr would set up its logging and its downloader.
    path = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{network}_small.onnx")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@loading.network
def _classes() -> csr_array:
    """Sums the recogniser's 18,000 symbols into the classes of ALPHABET."""
    listed = _session("rec").get_modelmeta().custom_metadata_map["character"].splitlines()
    classes = [_class(symbol) for symbol in [" ", *listed, " "]]
    ones = np.ones(len(classes), np.float32)
    return csr_array((ones, (range(len(classes)), classes)), shape=(len(classes), len(ALPHABET)))


def _class(symbol: str) -> int:
    if unicodedata.category(symbol[0]) not in ("Lu", "Ll", "Lo", "Nd"):
        return 0
    letter = normalise(symbol)[:1]
    # An accent that no plate has is a screw or a speck.
    for form in (letter, unicodedata.normalize("NFD", letter)[:1]):
        if form and form in ALPHABET:
            return ALPHABET.index(form)
    return len(ALPHABET) - 1 if unicodedata.name(symbol[0], "").startswith("CJK") else 0
