"""Outlines on a 640x400 canvas, and how each is to be painted."""

import math
from dataclasses import dataclass

WIDTH, HEIGHT = 640, 400


@dataclass(frozen=True)
class Shape:
    colour: str  # A colour's name, or the option that gives it.
    path: str  # Points as "x,y", a curve's control point as "~x,y", and "|" between outlines.
    tones: tuple[int, ...] = (128,)  # From top to bottom: 0 is black, 128 the colour itself, 255 white.
    part: str = ""
    when: tuple[str, str] | None = None  # Drawn only where this option, or "fault", has this value.
    stroke: float = 0  # The width of a line along the path; 0 fills it.
    blur: float = 0
    opacity: float = 1
    clip: str = ""


def points_of(outline: str) -> list[complex]:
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


def polar(x: float, y: float, radius: float, degrees: float) -> str:
    angle = math.radians(degrees)
    return f"{x + radius * math.sin(angle):.2f},{y - radius * math.cos(angle):.2f}"


def disc(x: float, y: float, radius: float) -> str:
    return " ".join(polar(x, y, radius, degrees) for degrees in range(0, 361, 6))


def rounded(left: float, top: float, right: float, bottom: float, r: float) -> str:
    return (
        f"{left + r},{top} {right - r},{top} ~{right},{top} {right},{top + r} {right},{bottom - r} "
        f"~{right},{bottom} {right - r},{bottom} {left + r},{bottom} ~{left},{bottom} {left},{bottom - r} "
        f"{left},{top + r} ~{left},{top} {left + r},{top}"
    )


def mirrored(path: str) -> str:
    """The left half of the front view, and its reflection."""
    outlines = (points_of(outline) for outline in path.split("|"))
    return "|".join([path, *(" ".join(f"{WIDTH - p.real},{p.imag}" for p in points) for points in outlines)])
