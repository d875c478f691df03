"""PP-OCR's text detector and recogniser, run from the ONNX files that the rapidocr package installs."""

import string
import unicodedata
from functools import cache
from importlib.metadata import distribution

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ml.vehicles.photo import Pixels
from ml.vehicles.plates.text import normalise

LINE_HEIGHT = 48  # Of the pictures that the recogniser takes.
STRIDE = 32  # The detector takes multiples of this.

LATIN = string.digits + string.ascii_uppercase + "ÄÖÜÅČŠŽ"
PROVINCES = "京津沪渝冀豫云辽黑湘皖鲁新苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼"
# Class 0 is CTC's blank, which also takes spaces, dashes and whatever an emblem is mistaken for.
# The last class is any other Chinese character.
ALPHABET = "_" + LATIN + PROVINCES + "?"


def text_map(pixels: Pixels) -> NDArray[np.float32]:
    """(height, width): how likely each pixel lies in the core of a line of text."""
    return _run("det", pixels)[0]


def characters(line: Pixels) -> NDArray[np.float32]:
    """(steps, len(ALPHABET)): probabilities from left to right along a picture of one line."""
    return _run("rec", line) @ _classes()


def _run(network: str, pixels: Pixels) -> NDArray[np.float32]:
    blue_first = pixels[..., ::-1].transpose(2, 0, 1)[None].astype(np.float32, order="C")
    return _session(network).run(None, {"x": blue_first / 127.5 - 1})[0][0]


@cache
def _session(network: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # The pictures are small: more threads would cost more CPU than they save time.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    # Importing rapidocr would set up its logging and its downloader.
    path = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{network}_small.onnx")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@cache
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
