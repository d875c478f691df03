"""Probabilities from outside: read from an .npz without pickle, checked, and brought to one form."""

import io
import lzma
import math
import tokenize
import unicodedata
import zipfile
import zlib
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ml import memory_budget
from ml.segments import masks
from ml.segments.arrays import UNKNOWN

Probabilities = NDArray[np.float32]  # (classes, height, width), summing to 1 at each pixel.

LONG_SIDE = 768
MAX_CLASSES = UNKNOWN
# Here, so that the web process can check an upload without loading ONNX Runtime.
MAX_ONNX_BYTES = 1_000_000_000
MAX_ARRAY_BYTES = 1_000_000_000
MAX_NAMES_BYTES = 1_000_000
# How far a pixel's sum may be from 1. Half precision needs about 0.01.
TOLERANCE = 0.02

_UNREADABLE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, tokenize.TokenError),
    *(OSError, EOFError, RuntimeError, ValueError, SyntaxError),
)


class BadModel(ValueError):
    """The message is written for the user."""


@memory_budget.limited
def read_probabilities(data: bytes) -> tuple[Probabilities, list[str] | None]:
    """The probabilities in an .npz, at most LONG_SIDE pixels long, and the class names if it has them."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            keys = {name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")}
            wanted = keys & {"probabilities"} or keys - {"classes"}
            if len(wanted) != 1:
                raise BadModel("The .npz must hold an array called `probabilities`, or only one array.")
            names = _array(archive, "classes", MAX_NAMES_BYTES) if "classes" in keys else None
            array = _array(archive, wanted.pop(), MAX_ARRAY_BYTES)
        listed = None if names is None else class_names(names.astype(str).tolist())
    except BadModel:
        raise
    except _UNREADABLE as error:
        raise BadModel(
            f"This is not a readable .npz ({error}). Save it with numpy.savez_compressed."
        ) from None
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim != 3 or not array.size:
        raise BadModel(f"The array has shape {array.shape}; probabilities are (classes, height, width).")
    if array.dtype.kind != "f" and array.dtype != np.uint8:
        raise BadModel(
            f"The array holds {array.dtype}. Save probabilities as floats, or as uint8 out of 255."
        )
    return shrunk(_classes_first(array, listed)), listed


def class_names(names: object) -> list[str]:
    if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
        raise BadModel("`classes` must be a list of names, one a channel.")
    stripped = [name.strip() for name in names]
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in "".join(stripped)):
        raise BadModel("A name in `classes` has control characters. Remove them.")
    if len(set(stripped)) < len(stripped):
        raise BadModel("`classes` lists a name twice. Give each channel its own.")
    return stripped


def why_invalid(array: NDArray[Any]) -> str | None:
    """Why a (classes, height, width) array is not probabilities, if it is not."""
    if not 2 <= len(array) <= MAX_CLASSES:
        return f"it has {len(array)} classes, and needs 2 to {MAX_CLASSES}, background included"
    sums, tolerance = array.sum(axis=0, dtype=np.float32), TOLERANCE
    if array.dtype == np.uint8:
        # Each class may have lost up to one step to rounding.
        sums, tolerance = sums / 255, min(0.5, TOLERANCE + len(array) / 255)
    if not np.isfinite(sums).all():
        return "it holds NaN or infinity"
    if array.min() < 0:
        return "it holds negative values, as logits do. Apply softmax before saving"
    if np.abs(sums - 1).max() > tolerance:
        return (
            f"a pixel's classes must sum to 1, and here sum to between {sums.min():.3g} and {sums.max():.3g}"
        )
    return None


def shrunk(array: NDArray[Any]) -> Probabilities:
    """At most LONG_SIDE pixels long. A class at a time, so that a large array is never copied whole."""
    width, height = masks.within((array.shape[2], array.shape[1]), LONG_SIDE)
    result = np.empty((len(array), height, width), np.float32)
    for channel, plane in enumerate(array):
        result[channel] = cv2.resize(plane.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    result /= result.sum(axis=0)
    return result


def _array(archive: zipfile.ZipFile, key: str, limit: int) -> NDArray[Any]:
    """Only the header is inflated before the size is known to be within the limit."""
    with archive.open(f"{key}.npy") as file:
        start = io.BytesIO(file.read(2**14))
        first = np.lib.format.read_magic(start) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        shape, _, dtype = read_header(start)
        if dtype.hasobject:
            raise BadModel(f"`{key}` holds pickled objects, which are never loaded. Save numbers or strings.")
        if math.prod(max(1, abs(side)) for side in shape) * max(1, dtype.itemsize) > limit:
            raise BadModel(f"`{key}`, {dtype} {shape}, is over the limit of {limit // 10**6} MB. Shrink it.")
        if excess := memory_budget.take_or_excess(_footprint(shape, dtype.itemsize)):
            raise BadModel(f"`{key}`, {dtype} {shape}, is too large: {excess}. Shrink it.")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _footprint(shape: tuple[int, ...], itemsize: int) -> int:
    """The array, three planes of float32 to check it, and the shrunk copy in full and in half precision."""
    values = math.prod(shape)
    classes = max(1, min(shape[-3:], default=1))
    return values * itemsize + 12 * values // classes + 6 * min(values, classes * LONG_SIDE**2)


def _classes_first(array: NDArray[Any], names: list[str] | None) -> NDArray[Any]:
    views = [view for view in (array, np.moveaxis(array, 2, 0)) if names is None or len(view) == len(names)]
    if not views:
        raise BadModel(f"`classes` has {len(names or ())} names, but the array has shape {array.shape}.")
    faults = [why_invalid(view) for view in views]
    if faults == [None, None]:
        raise BadModel(
            f"The first and the last axis of this {array.shape} array could both be the classes. "
            "Add `classes` with their names, or save it at another size."
        )
    if None not in faults:
        likeliest = int(np.argmin([len(view) for view in views]))
        raise BadModel(f"The {array.shape} array is not probabilities: {faults[likeliest]}.")
    return views[faults.index(None)]
