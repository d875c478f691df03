"""Shapes to pixels. Each shape is rasterised once, so a car costs only pasting."""

import random
from collections.abc import Iterable, Mapping
from functools import lru_cache

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

from reviewapp.drawn.shapes import HEIGHT, WIDTH, Shape, points_of

_OVERSAMPLING = 3
COLOURS = {
    "red": "#c0202c", "blue": "#2860b8", "green": "#3c8656", "yellow": "#e8b420", "orange": "#e06a20",
    "teal": "#1c8c98", "silver": "#aab0b8", "white": "#e2e4e6", "bronze": "#b08c58", "grey": "#70747a",
    "base": "#585c64", "comfort": "#b8bcc4", "touring": "#9c8c74", "sport": "#d03828",
    "plum": "#7c4488", "daylight": "#d4dae2", "sand": "#dcd0c0", "slate": "#98a4b4",
    "glass": "#6890ac", "rubber": "#26282c", "lamp": "#cfe4f8", "light": "#ffffff", "black": "#000000",
}  # fmt: skip


def paint(
    image: Image.Image, shapes: Iterable[Shape], options: Mapping[str, str], fault: str | None = None
) -> None:
    """The canvas is stretched over the image. A fault is "missing PART" or "black PART"."""
    state = {**options, "fault": fault}
    colours = {**options} | ({"roof": options["paint"]} if options["roof"] == "body" else {})
    for shape in shapes:
        if fault == f"missing {shape.part}" or (shape.when and state[shape.when[0]] != shape.when[1]):
            continue
        corner, mask = footprint(shape, image.size)
        if fault == f"black {shape.part}":
            image.paste("black", corner, mask)
        else:
            colour = colours.get(shape.colour, shape.colour)
            image.paste(_shaded(colour, shape.tones, mask.size), corner, mask)


def street(chance: random.Random) -> Image.Image:
    def tint(darkest: int, lightest: int) -> tuple[int, ...]:
        grey = chance.randint(darkest, lightest)
        return tuple(grey + chance.randint(-14, 14) for _ in range(3))

    image, horizon = Image.new("RGB", (WIDTH, HEIGHT), tint(190, 235)), chance.randint(190, 270)
    draw = ImageDraw.Draw(image)
    for _ in range(chance.randint(2, 7)):
        left = chance.randint(-60, WIDTH)
        draw.rectangle(
            (left, chance.randint(20, 170), left + chance.randint(60, 200), horizon), tint(110, 205)
        )
    draw.rectangle((0, horizon, WIDTH, HEIGHT), tint(160, 200))
    return image


def caption(image: Image.Image, name: str) -> None:
    """Says that the image is synthetic, and keeps two cars that look alike from being the same file."""
    font = ImageFont.load_default(max(8, image.height // 36))
    ImageDraw.Draw(image).text((8, image.height - 6), f"{name}  synthetic", "#505860", font, "ls")


@lru_cache(maxsize=512)
def _shaded(colour: str, tones: tuple[int, ...], size: tuple[int, int]) -> Image.Image:
    column = Image.frombytes("L", (1, len(tones)), bytes(tones)).resize(
        (1, size[1]), Image.Resampling.BICUBIC
    )
    coloured = ImageOps.colorize(column, "black", "white", COLOURS[colour], midpoint=128)
    return coloured.resize(size, Image.Resampling.NEAREST)


@lru_cache(maxsize=512)
def footprint(shape: Shape, size: tuple[int, int]) -> tuple[tuple[int, int], Image.Image]:
    """The shape's coverage, cropped, and where its top left corner goes."""
    mask = _coverage(shape.path, shape.stroke, size)
    if shape.blur:
        mask = mask.filter(ImageFilter.GaussianBlur(shape.blur * size[0] / WIDTH))
    if shape.clip:
        mask = ImageChops.multiply(mask, _coverage(shape.clip, 0, size))
    box = mask.getbbox() or (0, 0, 1, 1)
    return box[:2], mask.crop(box).point(lambda value: round(value * shape.opacity))


def _coverage(path: str, stroke: float, size: tuple[int, int]) -> Image.Image:
    canvas = Image.new("L", (size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING))
    draw, across, down = ImageDraw.Draw(canvas), canvas.width / WIDTH, canvas.height / HEIGHT
    for outline in path.split("|"):
        points = [(point.real * across, point.imag * down) for point in points_of(outline)]
        if stroke:
            draw.line(points, 255, max(1, round(stroke * across)), "curve")
        else:
            draw.polygon(points, 255)
    return canvas.reduce(_OVERSAMPLING)
