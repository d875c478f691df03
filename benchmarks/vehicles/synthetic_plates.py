"""Invented plates in the layouts of several countries, and fixing one to a photo."""

import string
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ml.vehicles.photo import Pixels
from ml.vehicles.plates import quads

Place = tuple[int, int, int, int]  # Left, top, right and bottom, in millimetres.

# In a pattern, # is a digit, @ a letter, and * a letter that Cyrillic and Latin share.
SYMBOLS = {"#": string.digits, "@": "ABCDEFGHJKLMNPRSTUVWXYZ", "*": "ABEKMHOPCTYX"}
PIXELS_PER_MM = 2


class Layout(NamedTuple):
    size: tuple[int, int]
    groups: list[tuple[str, Place]]  # The registration, in reading order.
    captions: list[tuple[str, Place, str]]  # Other text, with its colour.
    panels: list[tuple[Place, str]]
    paper: str = "#f2f2ee"


LAYOUTS = {
    "European": Layout(
        (520, 110),
        [("@@", (62, 18, 160, 92)), ("@###@", (230, 18, 500, 92))],
        [("SK", (10, 70, 40, 95), "white")],
        [((4, 4, 46, 106), "#1840a0"), ((180, 22, 208, 50), "#d08030"), ((178, 58, 210, 92), "#909890")],
    ),
    "North American": Layout(
        (305, 152),
        [("@@@", (18, 48, 126, 116)), ("####", (148, 48, 288, 116))],
        [("OHIO", (105, 12, 200, 38), "#a02020"), ("CITY MOTORS 24", (50, 130, 255, 148), "white")],
        [((0, 126, 305, 152), "#181818"), ((255, 10, 295, 38), "#d0b020")],
    ),
    "Mercosur": Layout(
        (400, 130),
        [("@@@#@##", (40, 48, 380, 114))],
        [("BRASIL", (155, 10, 245, 27), "white"), ("BR", (10, 98, 32, 114), "black")],
        [((4, 4, 396, 33), "#1840a0")],
    ),
    "Russian": Layout(
        (520, 112),
        [
            ("*", (30, 38, 72, 96)),
            ("###", (90, 20, 246, 96)),
            ("**", (262, 38, 358, 96)),
            ("1##", (384, 14, 502, 72)),
        ],
        [("RUS", (392, 80, 450, 100), "black")],
        [((370, 0, 374, 112), "black"), ((460, 87, 496, 94), "#1840a0"), ((460, 94, 496, 101), "#c02020")],
    ),
    "Kazakh": Layout(
        (520, 112),
        [("###", (80, 18, 235, 94)), ("@@@", (255, 36, 395, 94)), ("0#", (425, 26, 505, 86))],
        [("KZ", (16, 66, 62, 96), "black")],
        [((14, 18, 64, 48), "#20a8c8"), ((408, 0, 412, 112), "black")],
    ),
    "Two rows": Layout(
        (340, 200),
        [("@@", (110, 16, 230, 91)), ("##@@@", (25, 108, 315, 183))],
        [("D", (18, 62, 36, 86), "white")],
        [((4, 4, 50, 96), "#1840a0")],
        "#f0c828",
    ),
    "Motorcycle": Layout(
        (200, 170),
        [("@@@", (35, 40, 165, 93)), ("#@##", (18, 104, 182, 157))],
        [("BRASIL", (65, 9, 135, 23), "white")],
        [((4, 4, 196, 29), "#1840a0")],
    ),
}


class Registration(NamedTuple):
    text: str
    picture: Pixels  # At PIXELS_PER_MM.


def invent(layout: Layout, rng: np.random.Generator) -> Registration:
    picture = Image.new("RGB", (layout.size[0] * PIXELS_PER_MM, layout.size[1] * PIXELS_PER_MM), layout.paper)
    pen = ImageDraw.Draw(picture)
    for place, colour in layout.panels:
        pen.rectangle([edge * PIXELS_PER_MM for edge in place], colour)
    pen.rectangle((0, 0, *picture.size), outline="black", width=4 * PIXELS_PER_MM)
    for caption, place, colour in layout.captions:
        _write(picture, caption, place, colour)
    text = ""
    for pattern, place in layout.groups:
        group = "".join(rng.choice(list(SYMBOLS.get(symbol, symbol))) for symbol in pattern)
        _write(picture, group, place, "#141414")
        text += group
    return Registration(text, np.asarray(picture))


def fix(pixels: Pixels, plate: Pixels, corners: quads.Quad) -> Pixels:
    """A copy of the photo with the plate at these corners, as soft as a lens would leave it."""
    length, height = (max(1, round(1.5 * side)) for side in quads.size(corners))
    small = cv2.resize(plate, (length, height), interpolation=cv2.INTER_AREA)
    matrix = cv2.getPerspectiveTransform(quads.rectangle(0, 0, length, height), corners)
    opaque = np.dstack([small, np.full((height, length), 255, np.uint8)])
    layer = cv2.GaussianBlur(cv2.warpPerspective(opaque, matrix, pixels.shape[1::-1]), (0, 0), 0.6)
    cover = layer[..., 3:].astype(np.float32) / 255
    return (layer[..., :3] + (1 - cover) * pixels).clip(0, 255).astype(np.uint8)


def _write(picture: Image.Image, text: str, place: Place, colour: str) -> None:
    left, top, right, bottom = (edge * PIXELS_PER_MM for edge in place)
    ink = Image.new("L", (100 * len(text), 150))
    # The font has a dot in its zero, which plates do not.
    ImageDraw.Draw(ink).text((5, 5), text.replace("0", "O"), 255, _font())
    picture.paste(
        colour, (left, top, right, bottom), ink.crop(ink.getbbox()).resize((right - left, bottom - top))
    )


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSansMono-Bold.ttf"), 110)
