import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from ml.segments.arrays import UNKNOWN
from ml.segments.formats import png
from ml.segments.formats.labels import BadLabels, Category
from ml.segments.formats.reading import read

VALUES = {"door": 5, "wheel": 6}
LABEL_MAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndoor:128,0,0::\nwheel:0,128,0::\n"
COLOURS = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (224, 224, 192)]


def mask(row, dtype=np.uint8, palette=None):
    image, file = Image.fromarray(np.array([row], dtype)), io.BytesIO()
    if palette:
        image.putpalette(palette)
    image.save(file, "PNG")
    return file.getvalue()


def labels(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return read(file.getvalue(), "masks.zip")


GREY = mask([0, 1, 2, 255])


@pytest.mark.parametrize(
    "files",
    [
        {"a.png": GREY, "classes.txt": "door\nwheel\n"},
        {
            "set/a.png": GREY,
            "set/classes.txt": "\ufeff_background_\r\ndoor\r\nwheel",
            "__MACOSX/._a.png": "x",
        },
        {"a.PNG": mask([0, 1, 2, 255], palette=[9, 200, 77] * 256), "labelmap.txt": LABEL_MAP},
        {
            "SegmentationClass/a.png": mask(COLOURS),
            "SegmentationObject/a.png": GREY,
            "labelmap.txt": LABEL_MAP,
        },
        {
            "a.png": mask([0, 255, 300, 65535], np.uint16),
            "classes.json": '[{"id": 255, "name": "door"}, {"id": 300, "name": "wheel"}]',
        },
    ],
)
def test_each_kind_of_mask_gives_the_same_pixels(files):
    label_set = labels(files)
    (photo,) = label_set.photos
    assert [category.name for category in label_set.categories] == ["door", "wheel"]
    assert (photo.file, photo.size, photo.names, photo.layers) == ("a", (4, 1), {"door", "wheel"}, None)
    assert photo.draw((4, 1), VALUES).tolist() == [[0, 5, 6, UNKNOWN]]
    assert photo.draw((4, 1), {"wheel": 1}, "damage").tolist() == [[0, 0, 1, UNKNOWN]]


def test_classes_without_a_list_are_named_by_value():
    assert labels({"a.jpg.png": GREY}).categories == [Category(1, "class 1"), Category(2, "class 2")]


def test_white_is_a_class_only_where_the_list_says_so():
    files = {"a.png": mask([0, 255])}
    with pytest.raises(BadLabels, match="If white is a class"):
        labels(files)
    (photo,) = labels(files | {"classes.json": '[{"id": 255, "name": "door"}]'}).photos
    assert photo.draw((2, 1), VALUES).tolist() == [[0, 5]]


def test_a_damage_mask_is_a_second_layer():
    first, second = labels(
        {"a.jpg.damage.png": mask([3, 0, 0, 0]), "a.jpg.png": GREY, "b.jpg.png": GREY}
    ).photos
    assert (first.file, first.layers, second.layers) == ("a.jpg", ("parts", "damage"), ("parts",))
    assert first.draw((4, 1), {"class 1": 1, "class 3": 9}, "damage").tolist() == [[9, 0, 0, 0]]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": ""}, "no PNG masks"),
        ({"a.png": GREY[:45]}, "a.png is not a readable PNG"),
        ({"a.png": mask(COLOURS)}, "a.png is a colour image"),
        ({"a.png": mask([(1, 2, 3)]), "labelmap.txt": LABEL_MAP}, r"a.png has the colour \(1, 2, 3\)"),
        ({"a.png": GREY, "classes.txt": "door"}, "a.png has the value 2"),
        ({"a.png": GREY, "classes.json": '[{"id": 1}]'}, r"classes.json, \[0\].name"),
    ],
)
def test_a_bad_zip_is_refused_with_the_cause(files, cause):
    with pytest.raises(BadLabels, match=f"masks.zip.*{cause}"):
        labels(files)


def test_a_cut_or_oversized_zip_is_refused(monkeypatch):
    with pytest.raises(BadLabels, match="damaged"):
        read(b"PK\x03\x04 and no more", "masks.zip")
    monkeypatch.setattr(png, "MAX_FILE_BYTES", 10)
    with pytest.raises(BadLabels, match="too large"):
        labels({"a.png": GREY})
