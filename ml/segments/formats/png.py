"""One mask, which is usually a PNG: its pixels as keys, which are class numbers or colours."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ml import memory_budget
from ml.segments.formats.labels import BadLabels, Size, check_pixels
from ml.segments.formats.legend import Colour, Legend

SUFFIXES = {"parts": ".png", "damage": ".damage.png"}
# A text chunk of our own masks. Without it, a lone mask may hold parts, damage or both.
LAYER_CHUNK = "Layer"
# The highest value of a 16-bit mask.
TOP = 2**16 - 1
WHITE = 255
# A picture with more values or colours than this, which no list names, is a photo.
MAX_UNLISTED = 64
# The most memory that reading a pixel takes. Colours, a palette and 16 bits go through several copies.
GREY_BYTES, COLOUR_BYTES = 4, 14


@dataclass(frozen=True)
class Png:
    """What a first look found. The pixels are decoded again for each drawing."""

    read: Callable[[], bytes]
    size: Size
    top: int  # The value that means unknown.
    is_ours: bool
    is_jpeg: bool
    in_colour: bool  # It is stored as red, green and blue.
    by_colour: bool  # Its keys are colours, not numbers.
    pixels: dict[int, int]  # How many each key has. Empty for a picture of over 256 colours.

    @property
    def is_black_and_white(self) -> bool:
        is_grey = not (self.by_colour or self.is_ours) and self.top == WHITE
        return self.is_blurred or (is_grey and self.pixels.keys() <= {0, WHITE})

    @property
    def is_blurred(self) -> bool:
        """Black and white, with the grey edges that resizing or JPEG leaves."""
        if self.by_colour or self.is_ours or self.top != WHITE or 0 not in self.pixels:
            return False
        grey = sum(count for value, count in self.pixels.items() if 32 <= value < 224)
        if 10 * grey > self.size[0] * self.size[1]:
            return False
        if self.is_jpeg:
            return max(self.pixels) >= 224
        shades = sum(128 <= value < WHITE for value in self.pixels)
        return shades >= 8 or (shades >= 3 and self.pixels.get(WHITE, 0) > grey)

    def fault(self, legend: Legend | None) -> str | None:
        """Why its pixels cannot be classes, as a photo's cannot."""
        if self.is_ours or self.is_black_and_white:
            return None
        if self.is_jpeg:
            return "it is a JPEG, whose values are not exact. Save masks as PNG"
        if not self.pixels or len(self.pixels) > MAX_UNLISTED + len(legend.categories if legend else ()):
            return "it has too many colours or values to be a mask. Save masks without smoothing"
        return None

    @memory_budget.limited
    def keys(self) -> NDArray[np.integer]:
        image = _flattened(_opened(self.read()))
        if self.by_colour:
            image = image.convert("RGBX")
            return np.asarray(image).view("<u4")[..., 0] & 0xFFFFFF
        return np.asarray(image.getchannel(0) if image.mode == "RGB" else image)


def key(colour: Colour) -> int:
    return colour[0] | colour[1] << 8 | colour[2] << 16


def is_ours(data: bytes) -> bool:
    return b"tEXt" + LAYER_CHUNK.encode() + b"\0" in data[:100]


@memory_budget.limited
def look(read: Callable[[], bytes], legend: Legend | None) -> Png:
    stored = _opened(data := read())
    image, listed = _flattened(stored), legend.colours.keys() if legend else set[Colour]()
    by_colour, top = False, WHITE
    if image.mode == "I;16":
        counts, top = np.bincount(np.asarray(image).ravel()), TOP
        pixels = {value: int(counts[value]) for value in np.flatnonzero(counts).tolist()}
    elif image.mode == "RGB":
        colours = _colours(image)
        # Grey is a number, unless the list gives it as a colour.
        by_colour = colours.keys() <= listed or any(len(set(colour)) > 1 for colour in colours)
        pixels = {key(colour) if by_colour else colour[0]: count for colour, count in colours.items()}
    else:
        pixels = {value: count for value, count in enumerate(image.histogram()) if count}
        if image.mode == "P":
            colours = _colours(image.convert("RGB"))
            # An optimiser renumbers a palette, and keeps its colours.
            if by_colour := len(colours) == len(pixels) and colours.keys() <= listed:
                pixels = {key(colour): count for colour, count in colours.items()}
    return Png(
        read, image.size, top, is_ours(data), stored.format == "JPEG", image.mode == "RGB", by_colour, pixels
    )


def _colours(image: Image.Image) -> dict[Colour, int]:
    return {colour: count for count, colour in image.getcolors(256) or () if isinstance(colour, tuple)}


def _opened(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "BMP", "GIF", "TIFF"])
        load(image)
    except BadLabels:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise BadLabels("it is not a readable picture, or is far too large") from None
    if image.mode not in ("1", "L", "LA", "P", "I;16", "RGB", "RGBA"):
        raise BadLabels("its pixels are of a kind that is not read. Save masks as PNG")
    return image


def load(image: Image.Image) -> None:
    """Decodes a mask that has just been opened, for a function that is `limited` by the memory budget."""
    check_pixels(image.size)
    need = image.width * image.height * (GREY_BYTES if image.mode in ("1", "L") else COLOUR_BYTES)
    if excess := memory_budget.excess(need):
        raise BadLabels(f"it has too many pixels: {excess}. Save it smaller, or in 8-bit grey")
    memory_budget.take(need)
    image.load()


def _flattened(image: Image.Image) -> Image.Image:
    """As L, P, I;16 or RGB. What is transparent is background."""
    image.info.pop("transparency", None)
    # A GIF numbers its greys in any order.
    if image.format == "GIF" and all(len(set(colour)) == 1 for colour in _colours(image.convert("RGB"))):
        return image.convert("L")
    if image.mode not in ("RGBA", "LA"):
        return image.convert("L") if image.mode == "1" else image
    alpha, opaque = image.getchannel("A"), image.convert(image.mode[:-1])
    if alpha.getextrema()[0] != 0:
        return opaque
    opaque.paste(0, mask=alpha.point(lambda value: 255 * (value == 0)))
    # Black paint on a clear sheet shows only in the alpha.
    return opaque if opaque.getbbox() else alpha
