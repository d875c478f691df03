"""Small exports, drawn as other tools save theirs."""

import json
import zipfile
from io import BytesIO

from reviewapp.claims.services import annotations, classes
from tests.claims import painted

SQUARE = [[0, 0, 10, 0, 10, 10, 0, 10]]


def coco(marked, listed=()):
    """`marked` has each file's (class, segmentation) pairs."""
    names = list(dict.fromkeys([*listed, *(name for pairs in marked.values() for name, _ in pairs)]))
    document = {
        "images": [{"id": n, "file_name": file, "width": 40, "height": 20} for n, file in enumerate(marked)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names, 1)],
        "annotations": [
            {"image_id": n, "category_id": names.index(name) + 1, "segmentation": shape, "bbox": [0, 0, 9, 9]}
            for n, pairs in enumerate(marked.values())
            for name, shape in pairs
        ],
    }
    return json.dumps(document).encode()


def two_splits(name="dent"):
    """Both splits have an a.png and a b.png, of which only the first is marked."""
    files = {"README.roboflow.txt": b"Exported."}
    for number, split in enumerate(("train", "valid")):
        files |= {
            f"{split}/a.png": painted.photo(2 * number),
            f"{split}/b.png": painted.photo(2 * number + 1),
        }
        files[f"{split}/_annotations.coco.json"] = coco({"a.png": [(name, SQUARE)], "b.png": []})
    return files


def write(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    return folder


def zipped(files, folder=""):
    with zipfile.ZipFile(packed := BytesIO(), "w") as archive:
        for path, data in files.items():
            archive.writestr(folder + path, data)
    return packed.getvalue()


def pixels(project):
    """{path: {layer: {class: pixels}}} of what is stored."""
    found = {}
    for item in project.items.all():
        found[item.path] = {}
        for layer in ("parts", "damage"):
            if (mask := annotations.mask(annotations.of(item), layer)) is not None:
                areas = {
                    name: (mask == value).sum()
                    for value, name in classes.names(project, layer).items()
                    if value
                }
                found[item.path][layer] = {name: area for name, area in areas.items() if area}
    return found


TWO_SPLITS = {
    "train/a.png": {"damage": {"dent": 100}},
    "train/b.png": {"damage": {}},
    "valid/a.png": {"damage": {"dent": 100}},
    "valid/b.png": {"damage": {}},
}
