"""Synthetic configurator renderings, some with a fault, for the demo and for tests."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import Image, ImageChops

from reviewapp.drawn import painting
from reviewapp.drawn.cars import OPTIONS, SHAPES, STUDIO
from reviewapp.drawn.shapes import HEIGHT, WIDTH

VIEWS = ("side", "front")
# Named "missing PART" or "black PART". These happen whatever the options are.
FAULTS = {
    "side": ("missing wheel", "missing door", "black windows", "black headlamps"),
    "front": ("missing grille", "black windows", "black headlamps"),
}
# The root cause to be found: this fault happens only with this option, in either view.
PLANTED_FAULT, PLANTED_OPTION, PLANTED_VALUE = "black bumper", "trim", "sport"


@dataclass(frozen=True)
class Synthetic:
    view: str
    configuration: str
    options: dict[str, str]
    fault: str | None
    box: tuple[int, int, int, int] | None  # Left, top, right and bottom of the pixels that the fault changed.
    image: Image.Image


def renderings(
    count: int,
    *,
    seed: int,
    defect_rate: float = 0.3,
    size: tuple[int, int] = (WIDTH, HEIGHT),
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
                faultless = _render(view, configuration, options, None, size)
                box = ImageChops.difference(image, faultless).getbbox()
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
    image = Image.new("RGB", size)
    painting.paint(image, [STUDIO, *SHAPES[view]], options, fault)
    painting.caption(image, configuration)
    return image
