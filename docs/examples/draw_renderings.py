"""Draws the tutorial's images: python draw_renderings.py FOLDER [CONFIGURATIONS]"""

import csv
import sys
from pathlib import Path

from reviewapp.renderings.demo import synthetic


def draw(folder: Path, configurations: int = 150) -> None:
    labels, options = [], []
    for car in synthetic.renderings(configurations, seed=0, views=["side"]):
        file = f"coupe/side/{car.configuration}.jpg"
        path = folder / "renders" / file
        path.parent.mkdir(parents=True, exist_ok=True)
        car.image.save(path, quality=92)
        labels.append({"file": file, "label": "defective" if car.fault else "ok"})
        options.append({"configuration": car.configuration, **car.options})
    # A third of the labels, so that the model has something left to find.
    write_csv(folder / "labels.csv", labels[: configurations // 3])
    write_csv(folder / "options.csv", options)


def write_csv(path: Path, rows: list[dict[str, str]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    draw(Path(sys.argv[1]), *map(int, sys.argv[2:]))
