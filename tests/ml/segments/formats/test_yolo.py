import numpy as np
import pytest

from ml.segments.formats.labels import Category
from tests.ml.segments.formats.exports import CORNERS, DENT, SIZE, drawn, found, only, problem, reasons

ROW = "1 " + " ".join(f"{each:.5f}" for each in (np.array(CORNERS) / SIZE).ravel())
NAMES = "train: ../train/images\nnc: 2\nnames: ['door', 'dent']\n"


@pytest.mark.parametrize(
    ("files", "photo"),
    [
        (
            {"data.yaml": NAMES, "README.dataset.txt": "Cars", "train/labels/a.b.txt": ROW},
            "train/images/a.b.png",
        ),
        (
            {
                "data.yaml": "names:\n  0: door\n  1: dent\npath: .\ntrain: train.txt\n",
                "train.txt": "data/images/train/a.jpg\n",
                "labels/train/a.txt": f"\ufeff{ROW}\r\n\r\n",
                "labels/train.cache": b"\x93NUMPY",
            },
            "images/train/a.jpg",
        ),
        (
            {"classes.txt": "door\ndent\n", "notes.json": {"categories": []}, "labels/a.txt": ROW},
            "images/a.png",
        ),
        (
            {"obj.names": "door\ndent", "obj.data": "classes = 2", "obj_train_data/a.txt": ROW},
            "obj_train_data/a.jpg",
        ),
        ({"set/cars.yml": NAMES, "set/labels/a.txt": ROW.encode("utf-16")}, "set/labels/a.jpg"),
    ],
)
def test_each_tools_layout_gives_the_same_labels(files, photo):
    result = found(files | {photo: None})
    (read,) = result.sets
    assert (result.used, result.problems) == (set(files), [])
    assert (read.format, read.categories) == ("YOLO", [Category(0, "door"), Category(1, "dent")])
    assert f"{read.folder}/{read.photos[0].file}".lstrip("/") == photo.rpartition(".")[0]
    assert (drawn(read) == DENT).all()


def test_an_empty_file_is_a_clean_photo_and_a_missing_one_says_nothing():
    read = only({"data.yaml": NAMES, "labels/a.txt": "", "images/a.jpg": None, "images/b.jpg": None})
    assert (read.lists_clean, read.without_suffix) == (True, True)
    assert [(photo.file, photo.counts, photo.dropped) for photo in read.photos] == [("images/a", {}, [])]


def test_classes_without_a_list_are_named_by_number():
    assert only({"a.txt": ROW}, explicit=True).categories == [Category(1, "class 1")]


def test_names_stay_text():
    read = only({"data.yaml": "names: [no, 010]", "labels/a.txt": ROW})
    assert [category.name for category in read.categories] == ["no", "010"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 0.5 0.5 0.2 0.2", "only a box"),
        ("2" + ROW[1:], "class 2 is not in the list"),
        (ROW + " 0.9", "odd number"),
        ("0 10 10 40 10 40 30", "not fractions"),
        ("0 0.1 0.1 nan 0.1 0.4 0.4", "coordinates[2]"),
        ("door 0.1 0.1 0.4 0.1 0.4 0.4", "class's number"),
    ],
)
def test_a_bad_row_costs_only_itself(row, cause):
    read = only({"data.yaml": NAMES, "labels/a.txt": f"{row}\n{ROW}"})
    (reason,) = reasons(read.photos[0])
    assert reason.startswith("line 1: ")
    assert cause in reason
    assert (drawn(read) == DENT).all()


def test_an_unreadable_file_costs_only_its_photo():
    good, bad = only({"data.yaml": NAMES, "labels/a.txt": ROW, "labels/b.txt": b"\xe9\x00"}).photos
    assert (good.counts, bad.counts, len(bad.dropped)) == ({"dent": 1}, {}, 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("all: &all [door, dent]\nnames: *all", "aliases are not read"),
        ("names: " + "[" * 50, "20 levels"),
        (NAMES + "#" * 100_000, "100,000 characters"),
        ("names: [door\nnc: 1: 2", "not valid YAML at line 2"),
        ("names: door", "names: Input should be"),
        (NAMES + "kpt_shape: [17, 3]", "YOLO pose"),
    ],
    ids=lambda value: value[:20],
)
def test_labels_are_not_read_without_their_usable_settings(settings, cause):
    assert cause in problem({"data.yaml": settings, "labels/a.txt": ROW})


def test_the_settings_alone_ask_for_the_folder():
    assert "Give the folder" in problem({"data.yaml": NAMES}, explicit=True)


def test_the_list_of_a_subset_with_any_name_belongs_to_the_export():
    files = {"data.yaml": NAMES, "march.txt": "images/march/a.jpg", "labels/march/a.txt": ROW}
    assert found(files | {"images/march/a.jpg": None, "april.txt": "Call first"}).used == set(files)
