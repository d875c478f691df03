"""1280x720 JPEGs of drawn cars, all different."""

from functools import cache
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw

from reviewapp.renderings.demo import synthetic

SIZE = (1280, 720)
DRAWINGS = 4


@cache
def _drawings() -> list[PIL.Image.Image]:
    cars = synthetic.renderings(DRAWINGS, seed=0, size=SIZE, views=synthetic.VIEWS[:1])
    # Without grain a drawing compresses to a fraction of a real rendering's bytes.
    grain = np.random.default_rng(0).normal(0, 4, (SIZE[1], SIZE[0], 1))
    return [PIL.Image.fromarray((np.asarray(car.image) + grain).clip(0, 255).astype("uint8")) for car in cars]


def write(folder: Path, count: int) -> list[Path]:
    """Each carries its folder's name and its number, so that no two files are the same."""
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"C{number:05}.jpg" for number in range(count)]
    for number, file in enumerate(files):
        if not file.exists():
            image = _drawings()[number % DRAWINGS].copy()
            PIL.ImageDraw.Draw(image).text((20, 20), f"{folder.name} {number}", "black", font_size=40)
            image.save(file, quality=85)
    return files
