"""The label readers against pycocotools, and their speed: python -m benchmarks.label_formats DATA_FOLDER."""

import argparse
import json
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import yaml
from PIL import Image, ImageOps
from pycocotools import mask as coco_mask

from benchmarks.markdown import print_table
from ml.segments.formats import reading, tree

SETS = ("claims-field", "damaged-parts", "car-parts", "car-damage")
PHOTOS, POLYGONS_A_PHOTO, CORNERS = 10_000, 5, 20

Files = dict[str, Callable[[], bytes]]
Outlines = dict[str, list[list[float]]]  # By class.


def outlines(folder: Path, labels: str) -> dict[str, Outlines]:
    """By the photo's name as the labels give it, read without the readers. YOLO's are fractions."""
    found: defaultdict[str, Outlines] = defaultdict(lambda: defaultdict(list))
    if (folder / labels).is_dir():
        names = yaml.safe_load((folder / "data.yaml").read_bytes())["names"]
        for path in (folder / labels).iterdir():
            for number, *cells in map(str.split, path.read_text().splitlines()):
                found[f"images/{path.stem}"][names[int(number)]].append([*map(float, cells)])
    elif "images" in (document := json.loads((folder / labels).read_bytes())):
        files = {image["id"]: image["file_name"] for image in document["images"]}
        names = {category["id"]: category["name"] for category in document["categories"]}
        for each in document["annotations"]:
            found[files[each["image_id"]]][names[each["category_id"]]] += each["segmentation"]
    else:
        for photo in document.get("_via_img_metadata", document).values():
            for region in photo["regions"]:
                shape = region["shape_attributes"]
                flat = np.column_stack([shape["all_points_x"], shape["all_points_y"]]).ravel().tolist()
                found[photo["filename"]][region["region_attributes"]["name"]].append(flat)
    return found


def areas(folder: Path) -> Iterator[tuple[int, int]]:
    """Ours and pycocotools', for each class on each photo."""
    files: Files = {str(p.relative_to(folder)): p.read_bytes for p in folder.rglob("*") if p.is_file()}
    for labels in reading.find(files).sets:
        expected = outlines(folder, labels.name)
        for photo in labels.photos:
            path = tree.join(labels.folder, photo.file) + ".jpg" * labels.without_suffix
            width, height = size = ImageOps.exif_transpose(Image.open(folder / path)).size
            placed, scale = photo.on(size), size if labels.format == "YOLO" else (1, 1)
            for name, flat in expected[photo.file].items():
                if polygons := [
                    (np.reshape(f, (-1, 2)) * scale).ravel().tolist() for f in flat if len(f) > 4
                ]:
                    union = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
                    yield int(placed.draw({name: 1}).sum()), int(coco_mask.area(union))


def large_exports() -> dict[str, Files]:
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    centres = rng.uniform(100, 540, (PHOTOS, POLYGONS_A_PHOTO, 2)).view(complex)
    polygons = (
        centres + rng.uniform(20, 90, (PHOTOS, POLYGONS_A_PHOTO, CORNERS)) * np.exp(1j * angles)
    ).view(float)
    document = {
        "images": [{"id": n, "file_name": f"{n}.jpg", "width": 640, "height": 640} for n in range(PHOTOS)],
        "categories": [{"id": 0, "name": "dent"}],
        "annotations": [
            {"id": n, "image_id": n // POLYGONS_A_PHOTO, "category_id": 0, "segmentation": [outline]}
            for n, outline in enumerate(polygons.reshape(-1, 2 * CORNERS).round(2).tolist())
        ],
    }
    rows = (
        "\n".join("0 " + " ".join(map(str, row)) for row in own) for own in (polygons / 640).round(6).tolist()
    )
    photos: Files = {f"images/{n}.jpg": bytes for n in range(PHOTOS)}
    yolo: Files = {f"labels/{n}.txt": text.encode for n, text in enumerate(rows)}
    return {
        "COCO": photos | {"annotations.json": json.dumps(document).encode},
        "YOLO": photos | yolo | {"data.yaml": partial(bytes, b"names: [dent]")},
    }


def speed(files: Files) -> list[str]:
    start = time.process_time()
    (labels,) = reading.find(files).sets
    found = time.process_time()
    count = sum(sum(photo.on((640, 640)).counts.values()) for photo in labels.photos)
    placed = time.process_time()
    tracemalloc.start()
    reading.find(files)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [f"{count:,}", f"{found - start:.1f} s", f"{placed - found:.1f} s", f"{peak / 10**6:.0f} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rows = []
    for name in SETS:
        ours, theirs = np.array(list(areas(data / name))).T
        errors = np.abs(ours - theirs) / np.maximum(theirs, 1)
        total = f"{ours.sum() / theirs.sum() - 1:+.4%}"
        rows.append(
            [name, len(ours), (ours == theirs).sum(), (errors > 0.01).sum(), f"{errors.max():.1%}", total]
        )
    print_table(["Set", "Masks", "Same area", "Off by over 1%", "Worst", "Total area"], rows)
    rows = [[name, *speed(files)] for name, files in large_exports().items()]
    print_table(["Format", "Polygons", "Reading", "Checking against the photos", "Peak memory"], rows)


if __name__ == "__main__":
    main()
