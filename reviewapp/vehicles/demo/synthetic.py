"""Synthetic photos of drawn cars with plates, for the demo and for tests."""

import random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from reviewapp.drawn import cars, painting
from reviewapp.drawn.shapes import HEIGHT, WIDTH
from reviewapp.images.encoding import encode

SIZE = (960, 600)
_SCALE = SIZE[0] / WIDTH
_PLATE = (262, 260, 378, 287)


def photo(paint: str, plate: str, *, shot: int, blur: float = 0, exposure: float = 1) -> bytes:
    """A JPEG of the car with this paint. Each `shot` is from another place in another street."""
    chance = random.Random(f"{paint}/{plate}/{shot}")
    options = {name: random.Random(paint + name).choice(values) for name, values in cars.OPTIONS.items()}
    canvas = painting.street(chance).resize(SIZE)
    painting.paint(canvas, cars.SHAPES["front"], options | {"paint": paint})
    canvas = Image.fromarray(_rebodied(np.asarray(canvas), random.Random(paint)))
    draw, box = ImageDraw.Draw(canvas), [round(edge * _SCALE) for edge in _PLATE]
    draw.rounded_rectangle(box, 4, "#f4f4f0", "#202020", 2)
    middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    draw.text(middle, plate, "#101010", ImageFont.load_default(31), "mm", stroke_width=0.6)
    pixels = _from_aside(np.asarray(canvas), turn=(shot % 3 - 1) * 0.3 + chance.uniform(-0.03, 0.03))
    grain = np.random.default_rng(chance.getrandbits(32)).normal(0, 2, pixels.shape)
    image = Image.fromarray((pixels * exposure + grain).clip(0, 255).astype(np.uint8))
    image = image.filter(ImageFilter.GaussianBlur(blur))
    painting.caption(image, "")
    return encode(image, "JPEG", quality=90)


def _rebodied(pixels: np.ndarray, chance: random.Random) -> np.ndarray:
    """Other proportions, or the checks would rightly take one drawing in two paints for one photo."""
    rows, columns = np.array([0, 90, 170, 215, 258, 290, HEIGHT]), np.array([0, 165, 225, 262, 320])
    down = rows + np.array([0, *(chance.uniform(-reach, reach) for reach in (35, 22, 14)), 0, 0, 0])
    across = columns + np.array([0, *(chance.uniform(-reach, reach) for reach in (25, 16)), 0, 0])
    x, y = (np.arange(length) / _SCALE for length in SIZE)
    source = 320 + np.sign(x - 320) * (320 - np.interp(320 - abs(x - 320), across, columns))
    maps = np.meshgrid(source * _SCALE, np.interp(y, down, rows) * _SCALE)
    return cv2.remap(pixels, maps[0].astype(np.float32), maps[1].astype(np.float32), cv2.INTER_LINEAR)


def _from_aside(pixels: np.ndarray, *, turn: float) -> np.ndarray:
    """The nose is rounded and the cabin lies behind it, so a step aside moves them against each other."""
    x, y = np.meshgrid(*(np.arange(length, dtype=np.float32) for length in SIZE))
    depth = np.interp(y / _SCALE, [90, 170, 210, HEIGHT], [150, 90, 10, 0]) + (x / _SCALE - 320) ** 2 / 500
    shifted = x + turn * _SCALE * (np.minimum(depth, 170) - 60)
    return cv2.remap(pixels, shifted.astype(np.float32), y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
