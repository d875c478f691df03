"""Synthetic configurator renderings, some with a fault, for the demo and for tests.

A view is a stack of shapes on a 640x400 canvas. Each is rasterised once, so a car costs only pasting.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageOps

VIEWS = ("side", "front")
OPTIONS = {
    "paint": ("red", "blue", "green", "yellow", "orange", "teal", "silver", "plum"),
    "roof": ("body", "grey"),
    "rims": ("five-spoke", "ten-spoke", "turbine"),
    "rim_finish": ("silver", "bronze"),
    "calipers": ("red", "yellow", "grey"),
    "trim": ("base", "comfort", "touring", "sport"),
    "studio": ("daylight", "sand", "slate"),
}
# Named "missing PART" or "black PART". These happen whatever the options are.
FAULTS = {
    "side": ("missing wheel", "missing door", "black windows", "black headlamps"),
    "front": ("missing grille", "black windows", "black headlamps"),
}
# The root cause to be found: this fault happens only with this option, in either view.
PLANTED_FAULT, PLANTED_OPTION, PLANTED_VALUE = "black bumper", "trim", "sport"

_WIDTH, _HEIGHT, _OVERSAMPLING = 640, 400, 3
_COLOURS = {
    "red": "#c0202c", "blue": "#2860b8", "green": "#3c8656", "yellow": "#e8b420", "orange": "#e06a20",
    "teal": "#1c8c98", "silver": "#aab0b8", "white": "#e2e4e6", "bronze": "#b08c58", "grey": "#70747a",
    "base": "#585c64", "comfort": "#b8bcc4", "touring": "#9c8c74", "sport": "#d03828",
    "plum": "#7c4488", "daylight": "#d4dae2", "sand": "#dcd0c0", "slate": "#98a4b4",
    "glass": "#6890ac", "rubber": "#26282c", "lamp": "#cfe4f8", "light": "#ffffff", "black": "#000000",
}  # fmt: skip


@dataclass(frozen=True)
class Synthetic:
    view: str
    configuration: str
    options: dict[str, str]
    fault: str | None
    box: tuple[int, int, int, int] | None  # Left, top, right and bottom of the pixels that the fault changed.
    image: Image.Image


@dataclass(frozen=True)
class _Shape:
    colour: str  # A colour's name, or the option that gives it.
    path: str  # Points as "x,y", a curve's control point as "~x,y", and "|" between outlines.
    tones: tuple[int, ...] = (128,)  # From top to bottom: 0 is black, 128 the colour itself, 255 white.
    part: str = ""
    when: tuple[str, str] | None = None  # Drawn only where this option, or "fault", has this value.
    stroke: float = 0  # The width of a line along the path; 0 fills it.
    blur: float = 0
    opacity: float = 1
    clip: str = ""


def renderings(
    count: int,
    *,
    seed: int,
    defect_rate: float = 0.3,
    size: tuple[int, int] = (_WIDTH, _HEIGHT),
    views: Sequence[str] = VIEWS,
) -> Iterator[Synthetic]:
    """`count` configurations in each view, with a fault in about `defect_rate` of the images.

    Options depend only on the seed and the configuration, so a rate of 0 gives the fixed re-renders.
    """
    for number in range(1, count + 1):
        configuration = f"C{number:04}"
        chance = random.Random(f"{seed}/{configuration}")
        options = {name: chance.choice(values) for name, values in OPTIONS.items()}
        for view in views:
            fault = _fault(random.Random(f"{seed}/{configuration}/{view}"), view, options, defect_rate)
            image, box = _render(view, configuration, options, fault, size), None
            if fault:
                box = ImageChops.difference(
                    image, _render(view, configuration, options, None, size)
                ).getbbox()
            yield Synthetic(view, configuration, dict(options), fault, box, image)


def _fault(chance: random.Random, view: str, options: dict[str, str], defect_rate: float) -> str | None:
    planted_rate = min(1, 2 * defect_rate)
    planted_overall = planted_rate / len(OPTIONS[PLANTED_OPTION])
    # Drawn first, so that no option bears on them, and at the rate that brings the total to defect_rate.
    if chance.random() < (defect_rate - planted_overall) / (1 - planted_overall):
        return chance.choice(FAULTS[view])
    if options[PLANTED_OPTION] == PLANTED_VALUE and chance.random() < planted_rate:
        return PLANTED_FAULT
    return None


def _render(
    view: str, configuration: str, options: dict[str, str], fault: str | None, size: tuple[int, int]
) -> Image.Image:
    state = {**options, "fault": fault}
    colours = options | ({"roof": options["paint"]} if options["roof"] == "body" else {})
    image = Image.new("RGB", size)
    for shape in _SHAPES[view]:
        if fault == f"missing {shape.part}" or (shape.when and state[shape.when[0]] != shape.when[1]):
            continue
        corner, mask = _mask(shape, size)
        if fault == f"black {shape.part}":
            image.paste("black", corner, mask)
        else:
            image.paste(
                _shaded(colours.get(shape.colour, shape.colour), shape.tones, mask.size), corner, mask
            )
    # The caption also keeps two configurations that look alike from being the same file.
    font = ImageFont.load_default(max(8, size[1] // 36))
    ImageDraw.Draw(image).text((8, size[1] - 6), f"{configuration}  synthetic", "#505860", font, "ls")
    return image


@lru_cache(maxsize=512)
def _shaded(colour: str, tones: tuple[int, ...], size: tuple[int, int]) -> Image.Image:
    column = Image.frombytes("L", (1, len(tones)), bytes(tones)).resize(
        (1, size[1]), Image.Resampling.BICUBIC
    )
    coloured = ImageOps.colorize(column, "black", "white", _COLOURS[colour], midpoint=128)
    return coloured.resize(size, Image.Resampling.NEAREST)


@lru_cache(maxsize=512)
def _mask(shape: _Shape, size: tuple[int, int]) -> tuple[tuple[int, int], Image.Image]:
    """The shape's coverage, cropped, and where its top left corner goes."""
    mask = _coverage(shape.path, shape.stroke, size)
    if shape.blur:
        mask = mask.filter(ImageFilter.GaussianBlur(shape.blur * size[0] / _WIDTH))
    if shape.clip:
        mask = ImageChops.multiply(mask, _coverage(shape.clip, 0, size))
    box = mask.getbbox() or (0, 0, 1, 1)
    return box[:2], mask.crop(box).point(lambda value: round(value * shape.opacity))


def _coverage(path: str, stroke: float, size: tuple[int, int]) -> Image.Image:
    canvas = Image.new("L", (size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING))
    draw, across, down = ImageDraw.Draw(canvas), canvas.width / _WIDTH, canvas.height / _HEIGHT
    for outline in path.split("|"):
        points = [(point.real * across, point.imag * down) for point in _points(outline)]
        if stroke:
            draw.line(points, 255, max(1, round(stroke * across)), "curve")
        else:
            draw.polygon(points, 255)
    return canvas.reduce(_OVERSAMPLING)


def _points(outline: str) -> list[complex]:
    """The outline with its quadratic Bézier curves cut into straight pieces."""
    words = outline.split()
    given = [complex(*map(float, word.lstrip("~").split(","))) for word in words]
    points = []
    for index, word in enumerate(words):
        if word.startswith("~"):
            start, control, end = given[index - 1 : index + 2]
            steps = (step / 16 for step in range(1, 16))
            points += [(1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end for t in steps]
        else:
            points.append(given[index])
    return points


def _polar(x: float, y: float, radius: float, degrees: float) -> str:
    angle = math.radians(degrees)
    return f"{x + radius * math.sin(angle):.2f},{y - radius * math.cos(angle):.2f}"


def _disc(x: float, y: float, radius: float) -> str:
    return " ".join(_polar(x, y, radius, degrees) for degrees in range(0, 361, 6))


def _rounded(left: float, top: float, right: float, bottom: float, r: float) -> str:
    return (
        f"{left + r},{top} {right - r},{top} ~{right},{top} {right},{top + r} {right},{bottom - r} "
        f"~{right},{bottom} {right - r},{bottom} {left + r},{bottom} ~{left},{bottom} {left},{bottom - r} "
        f"{left},{top + r} ~{left},{top} {left + r},{top}"
    )


def _mirrored(path: str) -> str:
    """The left half of the front view, and its reflection."""
    outlines = (_points(outline) for outline in path.split("|"))
    return "|".join([path, *(" ".join(f"{_WIDTH - p.real},{p.imag}" for p in points) for points in outlines)])


def _wheel(x: int, part: str) -> list[_Shape]:
    y, metal = 268, (200, 140, 95)

    def spokes(rims: str, count: int, hub: float, edge: float, sweep: float) -> _Shape:
        corners = ((5, -hub), (33, sweep - edge), (33, sweep + edge), (5, hub))
        turns = (360 * spoke / count for spoke in range(count))
        path = "|".join(" ".join(_polar(x, y, r, turn + angle) for r, angle in corners) for turn in turns)
        return _Shape("rim_finish", path, metal, part, ("rims", rims))

    caliper = " ".join(_polar(x, y, 22, degrees) for degrees in range(60, 125, 8))
    return [
        _Shape("rubber", _disc(x, y, 46), (150, 128, 80), part),
        _Shape("rubber", _disc(x, y, 39), (150, 90, 140), part, stroke=1.2),
        _Shape("rubber", _disc(x, y, 33), (50,), part),
        _Shape("grey", _disc(x, y, 23), (80, 120), part),
        _Shape("calipers", caliper, part=part, stroke=9),
        spokes("five-spoke", 5, 52, 7, 0),
        spokes("ten-spoke", 10, 24, 3, 0),
        spokes("turbine", 8, 30, 11, 26),
        _Shape("rim_finish", _disc(x, y, 33), metal, part, stroke=3),
        _Shape("rim_finish", _disc(x, y, 8), metal, part),
        _Shape("rubber", _disc(x, y, 3.5), part=part),
    ]


_STUDIO = _Shape("studio", "0,0 640,0 640,400 0,400", (150, 175, 190, 185, 160, 124, 150, 165, 150))
_PAINT = (190, 150, 140, 168, 130, 116, 96, 112, 76)
_GLASS = (190, 140, 92)

_BODY = (
    "64,287 ~42,286 42,266 ~36,234 54,220 ~96,196 200,188 ~262,137 310,131 ~400,121 490,134 540,141 534,150 "
    "574,191 ~597,200 595,228 ~604,250 598,272 ~595,287 570,287"
)
_WINDOWS = "224,192 ~272,147 314,142 ~400,133 478,145 ~506,152 524,178 224,192"
_DOOR = "226,193 ~216,235 232,274 354,274 ~364,230 361,187"
_ARCHES = f"{_disc(165, 268, 53)}|{_disc(478, 268, 53)}"
_NO_DOOR, _TOURING = ("fault", "missing door"), ("trim", "touring")
_SIDE = [
    _STUDIO,
    _Shape("black", _rounded(36, 296, 606, 326, 15), blur=11, opacity=0.5),
    _Shape("black", _rounded(90, 308, 556, 317, 4), blur=3, opacity=0.7),
    _Shape("rubber", "110,280 540,280 530,295 120,295", (70,)),
    _Shape("silver", "326,130 336,123 ~400,115 480,125 492,134", (190, 90), when=_TOURING, stroke=3.5),
    _Shape("paint", _BODY, _PAINT),
    _Shape("roof", "206,192 206,110 560,110 560,176", (175, 135, 115), clip=_BODY),
    _Shape("glass", "196,188 ~258,132 304,128 298,136 ~262,146 212,191", _GLASS, "windows", clip=_BODY),
    _Shape("glass", "520,151 540,151 574,188 554,184", _GLASS, "windows", clip=_BODY),
    _Shape("light", "70,219 ~130,202 220,205 590,197", stroke=3, blur=2, opacity=0.6, clip=_BODY),
    _Shape("black", "225,256 420,244 420,260 225,264", blur=5, opacity=0.25),
    _Shape("light", _ARCHES, stroke=16, blur=3, opacity=0.22, clip=_BODY),
    _Shape("glass", _WINDOWS, _GLASS, "windows"),
    _Shape("rubber", f"{_rounded(334, 156, 352, 200, 8)}|{_rounded(440, 157, 458, 200, 8)}",
           part="windows", opacity=0.4, clip=_WINDOWS),
    _Shape("light", "305,130 335,130 290,200 260,200|405,130 418,130 385,200 372,200", part="windows",
           blur=1.5, opacity=0.25, clip=_WINDOWS),
    _Shape("rubber", "362,130 374,130 367,195 354,195|462,130 468,130 478,195 471,195", clip=_WINDOWS),
    _Shape("trim", _WINDOWS, (170, 110), stroke=2.4),
    _Shape("black", f"{_DOOR}|354,274 418,274 ~424,222 468,206 475,182", stroke=1, opacity=0.5),
    _Shape("silver", f"{_rounded(322, 208, 349, 214, 3)}|{_rounded(424, 204, 451, 210, 3)}", (240, 150, 50)),
    _Shape("rubber", _DOOR, (140, 90), when=_NO_DOOR),
    _Shape("bronze",
           "332,188 354,187 340,262 274,262 ~266,246 280,245 318,247|226,196 252,195 246,222 223,232",
           (150, 90), when=_NO_DOOR),
    _Shape("paint", "238,194 ~236,178 252,177 ~266,176 265,188 ~262,197 238,194", (190, 128, 60), "door"),
    _Shape("paint", "30,240 112,236 130,290 30,290|534,238 610,234 610,290 520,290", (138, 100, 110, 70),
           "bumper", clip=_BODY),
    _Shape("black", "30,240 122,236|520,238 610,234", stroke=1, opacity=0.4, clip=_BODY),
    _Shape("rubber", "30,254 76,254 68,270 30,270", part="bumper", clip=_BODY),
    _Shape("trim", "30,279 610,279 610,290 30,290", (150, 80), clip=_BODY),
    _Shape("rubber", _ARCHES, (40, 90), clip=_BODY),
    _Shape("lamp", "44,233 ~48,222 60,217 ~86,208 116,208 ~104,230 44,233", (240, 140, 95), "headlamps"),
    _Shape("grey", f"{_disc(70, 222, 5)}|{_disc(86, 219, 4.5)}", (100, 220), "headlamps"),
    _Shape("red", "544,200 590,200 600,219 ~560,219 544,200", (170, 110, 60), clip=_BODY),
    _Shape("grey", _disc(165, 268, 9)),
    *_wheel(165, "wheel"),
    *_wheel(478, ""),
]  # fmt: skip

_NOSE = _mirrored(
    "320,88 ~262,88 238,95 ~224,99 216,116 192,170 ~164,184 162,220 163,292 ~164,312 186,313 320,315"
)
_WINDSCREEN = _mirrored("320,103 ~270,103 240,107 ~232,108 228,117 207,168 ~260,173 320,173")
_LAMPS = _mirrored("174,203 ~212,205 242,216 250,233 ~210,234 182,227 ~172,220 174,203")
_GRILLE = _mirrored("320,216 262,216 ~253,216 255,225 262,250 ~264,256 274,256 320,256")
_FRONT = [
    _STUDIO,
    _Shape("black", _rounded(140, 314, 500, 352, 18), blur=12, opacity=0.55),
    _Shape("black", _rounded(164, 326, 476, 342, 6), blur=4, opacity=0.7),
    _Shape("rubber", _mirrored(_rounded(167, 270, 213, 339, 10)), (40, 70, 135, 100)),
    _Shape("silver", _mirrored(_rounded(240, 82, 249, 98, 4)), (190, 80), when=_TOURING),
    _Shape("rubber", _mirrored("176,162 198,166 198,174 176,169")),
    _Shape("paint", _mirrored("146,158 ~146,147 160,147 ~184,146 185,156 184,168 ~146,172 146,158"),
           (190, 128, 70)),
    _Shape("paint", _NOSE, (150, 135, 130, 175, 150, 116, 104, 100, 76)),
    _Shape("roof", "180,80 460,80 460,168 180,168", (185, 135, 115), clip=_NOSE),
    _Shape("black", _mirrored("150,170 186,170 ~168,230 180,320 150,320"), blur=8, opacity=0.35, clip=_NOSE),
    _Shape("glass", _WINDSCREEN, _GLASS, "windows"),
    _Shape("rubber", _mirrored(f"{_rounded(258, 126, 284, 146, 8)}|{_rounded(242, 147, 300, 190, 14)}|"
           f"{_rounded(308, 110, 332, 119, 3)}"), part="windows", opacity=0.4, clip=_WINDSCREEN),
    _Shape("light", "335,95 385,95 335,180 285,180|398,95 410,95 360,180 348,180", part="windows", blur=2,
           opacity=0.22, clip=_WINDSCREEN),
    _Shape("rubber", _WINDSCREEN, stroke=2.5),
    _Shape("light", _mirrored("246,178 ~254,196 270,208|196,180 ~178,188 172,200"), stroke=3, blur=2,
           opacity=0.5),
    _Shape("black", _mirrored("204,174 ~208,196 240,209 ~280,207 320,207"), stroke=1, opacity=0.45),
    _Shape("paint", _mirrored("150,242 256,246 262,260 320,260 320,320 150,320"), (150, 120, 100, 108, 70),
           "bumper", clip=_NOSE),
    _Shape("rubber", _mirrored("180,262 214,268 224,294 186,294 ~178,280 180,262|"
           "320,284 252,284 240,304 320,304"), (70, 135), "bumper"),
    _Shape("lamp", _mirrored(_disc(199, 281, 6)), (240, 100), "bumper"),
    _Shape("trim", "150,305 490,305 490,320 150,320", (160, 80), clip=_NOSE),
    _Shape("white", _rounded(282, 264, 358, 281, 2), (200, 125)),
    _Shape("blue", _rounded(282, 264, 290, 281, 2)),
    _Shape("rubber", "|".join(f"{x},269 {x},277" for x in (299, 307, 321, 329, 337, 345)), stroke=4),
    _Shape("studio", _GRILLE, (150, 115), when=("fault", "missing grille")),
    _Shape("rubber", _GRILLE, (60, 120), "grille"),
    _Shape("silver", "|".join(f"250,{y} 390,{y}" for y in range(224, 250, 8)), (150, 80), "grille",
           stroke=1.8, clip=_GRILLE),
    _Shape("trim", _GRILLE, (175, 110), "grille", stroke=3),
    _Shape("silver", _disc(320, 236, 9), (240, 100), "grille"),
    _Shape("lamp", _LAMPS, (150, 110, 80), "headlamps"),
    _Shape("grey", _mirrored(f"{_disc(194, 217, 8)}|{_disc(218, 221, 7)}"), part="headlamps"),
    _Shape("light", _mirrored(f"{_disc(194, 217, 5.5)}|{_disc(218, 221, 4.5)}"), part="headlamps", blur=0.8),
]  # fmt: skip
_SHAPES = {"side": _SIDE, "front": _FRONT}
