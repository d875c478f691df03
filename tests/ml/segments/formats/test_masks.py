import cv2
import numpy as np
import pytest

from ml.segments.arrays import UNKNOWN
from ml.segments.formats.labels import BadLabels, Category
from tests.ml.segments.formats.exports import DENT, drawn, found, only, photo, picture, problem, reasons

VALUES = {"door": 5, "wheel": 6}
LABEL_MAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndoor:250,50,83::\nwheel:9,9,9::\n"
COLOURS = [(0, 0, 0), (250, 50, 83), (9, 9, 9), (224, 224, 192)]
VOC_COLOURS = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (224, 224, 192)]
GREY = picture([[0, 1, 2, 255]])
PAINTED, WHITE_DOT = picture([[(0, 0, 0), (9, 8, 7)]]), picture([[0, 255]])
SMOOTHED = cv2.GaussianBlur(np.pad(DENT * 255, 50), (5, 5), 0)


def given(files):
    return only(files, explicit=True)


@pytest.mark.parametrize(
    "files",
    [
        {"a.png": GREY, "classes.txt": "door\nwheel\n"},
        {"set/a.png": GREY, "set/classes.txt": "\ufeff_background_\r\ndoor\r\nwheel"},
        {"masks/a_mask.png": picture([[(n, n, n) for n in (0, 1, 2, 255)]]), "classes.txt": "door\nwheel"},
        {"a.PNG": picture([[0, 1, 2, 255]], palette=[9, 200, 77] * 256), "labelmap.txt": LABEL_MAP},
        {
            "SegmentationClass/a.png": picture([COLOURS]),
            "SegmentationObject/a.png": GREY,
            "labelmap.txt": LABEL_MAP,
        },
        {"SegmentationClass/a.png": picture([VOC_COLOURS]), "class_names.txt": "_background_\ndoor\nwheel"},
        {"a_mask.png": GREY, "_classes.csv": "Pixel Value, Class\n0, background\n1, door\n2, wheel"},
        {
            "a.png": picture([[0, 255, 300, 65535]], dtype=np.uint16),
            "classes.json": [{"id": 255, "name": "door"}, {"id": 300, "name": "wheel"}],
        },
    ],
)
def test_each_kind_of_mask_gives_the_same_pixels(files):
    read = given(files)
    (masks,) = read.photos
    assert [category.name for category in read.categories] == ["door", "wheel"]
    assert (masks.file, masks.counts, masks.layers) == ("a", {"door": 1, "wheel": 1}, None)
    assert masks.on((4, 1)).draw(VALUES).tolist() == [[0, 5, 6, UNKNOWN]]
    assert masks.on((4, 1)).draw({"wheel": 1}, "damage").tolist() == [[0, 0, 1, UNKNOWN]]


def test_a_renumbered_palette_is_read_by_its_colours():
    mask = picture([[0, 1, 2]], palette=[9, 9, 9, 0, 0, 0, 250, 50, 83])
    assert drawn(given({"a.png": mask, "labelmap.txt": LABEL_MAP}), (3, 1), VALUES).tolist() == [[6, 0, 5]]


@pytest.mark.parametrize(
    ("mask", "categories"),
    [
        (GREY, [Category(1, "class 1"), Category(2, "class 2")]),
        (picture([[0, 128, 255]]), [Category(128, "class 128"), Category(255, "class 255")]),
        (picture([[0, 255]]), [Category(255, "class 255")]),
        (picture([[(0, 0, 0), (250, 50, 83)]]), [Category(None, "colour #fa3253")]),
    ],
)
def test_classes_without_a_list_are_named_by_value_or_colour(mask, categories):
    assert given({"a.jpg.png": mask}).categories == categories


@pytest.mark.parametrize(
    "mask",
    [
        picture(DENT * 255),
        picture(DENT, dtype=bool),
        picture(DENT[..., None] * (255, 255, 255)),
        picture(DENT[..., None] * (0, 0, 0, 255)),
        picture(np.where(DENT[..., None], 255, (255, 255, 255, 0))),
    ],
    ids=["grey", "one bit", "colour", "black on clear", "white on clear"],
)
def test_white_is_the_only_listed_class(mask):
    read = given({"a.png": mask, "b.png": picture(DENT * 0), "classes.txt": "background\ndent"})
    assert (drawn(read) == DENT).all()
    assert [masks.counts for masks in read.photos] == [{"dent": 1}, {}]


@pytest.mark.parametrize(("name", "format"), [("a.png", "PNG"), ("a.jpg", "JPEG"), ("a_mask.gif", "GIF")])
def test_grey_edges_are_cut_at_half(name, format):
    read = only({f"masks/{name}": picture(SMOOTHED, format), "images/a.jpg": None})
    assert drawn(read, SMOOTHED.shape[::-1], {"class 255": 1}).sum(dtype=int) == pytest.approx(600, abs=8)


def test_white_is_not_guessed_among_several_classes():
    files = {"a.png": picture(DENT * 255), "classes.txt": "dent\ndoor"}
    assert "black and white, but the list has 2 classes" in problem(files, explicit=True)


def test_a_damage_mask_is_a_second_layer():
    read = given({"a.jpg.damage.png": picture([[3, 0, 0, 0]]), "a.jpg.png": GREY, "b.jpg.png": GREY})
    first, second = read.photos
    assert (first.file, first.layers, second.layers) == ("a.jpg", ("parts", "damage"), ("parts",))
    assert first.on((4, 1)).draw({"class 1": 1, "class 3": 9}, "damage").tolist() == [[9, 0, 0, 0]]
    assert [category.supercategory for category in read.categories] == ["parts", "parts", "damage"]


def test_an_unlisted_value_is_unknown_and_a_bad_mask_costs_only_its_photo():
    masks = {"a.png": GREY, "b.png": GREY[:45], "c.png": photo()}
    read = only({f"SegmentationClass/{name}": data for name, data in masks.items()} | {"classes.txt": "door"})
    assert drawn(read, (4, 1), VALUES).tolist() == [[0, 5, UNKNOWN, UNKNOWN]]
    for each, cause in zip(
        read.photos, ["its value 2", "not a readable picture", "too many colours"], strict=True
    ):
        assert cause in reasons(each)[0]


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(BadLabels, match=r"4x1.*8x8"):
        given({"a.png": GREY}).photos[0].on((8, 8))


def test_a_bad_class_list_is_named():
    assert "[0].name" in problem({"a.png": GREY, "classes.json": [{"id": 1}]}, explicit=True)


@pytest.mark.parametrize("explicit", [False, True])
@pytest.mark.parametrize(
    ("labels", "photos", "named"),
    [
        ({"train/a_mask.png": GREY, "train/_classes.csv": "1, door\n2, wheel"}, ["train/a.jpg"], ["train/a"]),
        ({"a_mask.png": GREY}, ["a.png"], ["a"]),
        ({"a.jpg.png": GREY}, ["a.jpg"], ["a.jpg"]),
        ({"a.png": GREY, "classes.txt": "door\nwheel"}, ["a.jpg"], ["a"]),
        (
            {"set/masks/val/a.png": GREY},
            ["set/images/val/a.png", "set/images/train/a.png"],
            ["set/images/val/a"],
        ),
        (
            {"train_masks/a.png": GREY, "val_masks/a.png": GREY},
            ["train/a.jpg", "val/a.jpg"],
            ["train/a", "val/a"],
        ),
        (
            {
                "voc/SegmentationClassPNG/a.png": GREY,
                "voc/SegmentationClass/a.npy": b"\x93NUMPY",
                "voc/SegmentationObjectPNG/a.png": None,
                "voc/SegmentationClassVisualization/a.jpg": None,
                "voc/ImageSets/Segmentation/default.txt": "a",
                "voc/Annotations/a.xml": "<annotation><size/></annotation>",
            },
            ["voc/JPEGImages/a.png"],
            ["voc/JPEGImages/a"],
        ),
        (
            {"a/label.png": GREY, "a/label_viz.png": None, "a/label_names.txt": "door\nwheel"},
            ["a/img.png"],
            ["a/img"],
        ),
    ],
)
def test_masks_are_found_among_their_photos(labels, photos, named, explicit):
    result = found(labels | dict.fromkeys(photos, photo()), explicit=explicit)
    assert (result.used, result.problems) == (set(labels), [])
    assert [f"{read.folder}/{each.file}".lstrip("/") for read in result.sets for each in read.photos] == named


@pytest.mark.parametrize(
    "files",
    [
        {"claim/a.png": None, "claim/a.jpg": None, "claim/labels/vin.png": None},
        {"claim/a_mask.png": photo(), "claim/a.jpg": None},
        {"claim/a.jpg.png": picture([COLOURS]), "claim/a.jpg": None},
        {"claim/annotations/a.png": photo(grey=True), "claim/a.jpg": None},
        {"claim/a.png": photo(), "claim/a.jpg": None, "classes.txt": "door"},
    ],
)
def test_a_png_photo_is_never_taken_for_a_mask(files):
    result = found(files)
    assert (result.sets, result.used, result.problems) == ([], set(), [])


def test_a_photo_given_as_labels_is_named():
    assert "too many colours" in problem({"a.png": photo()}, explicit=True)


@pytest.mark.parametrize(
    ("labels", "photos"),
    [
        (
            {
                "label_colors.txt": "0 0 0 Void\n9 8 7\t\tdent",
                "batch 2.txt": "a",
                "batch 2annot/a.png": PAINTED,
            },
            ["batch 2/a.jpg"],
        ),
        (
            {"label_colors.txt": "9 8 7 dent", "trainannot/a.png": PAINTED, "valannot/a.png": PAINTED},
            ["train/a.png", "val/a.png"],
        ),
        ({"label_colors.txt": "9 8 7 dent", "labelsRGB/a_L.png": PAINTED}, ["images/a.png"]),
        ({"classes.txt": "dent", "TR-Mask/a.png": WHITE_DOT, "TR-Edge/a.png": WHITE_DOT}, ["TR-Image/a.jpg"]),
        ({"classes.txt": "dent", "masks_machine/a.png": WHITE_DOT, "masks_human/a.png": None}, ["img/a.png"]),
        ({"classes.txt": "dent", "train_gt/a.png": WHITE_DOT}, ["train/a.jpg"]),
    ],
)
def test_a_data_sets_masks_previews_and_lists_are_no_photos(labels, photos):
    result = found(labels | dict.fromkeys(photos))
    assert (result.used, result.problems) == (set(labels), [])
    assert [each.file for read in result.sets for each in read.photos] == [path[:-4] for path in photos]
    assert [drawn(read, (2, 1), {"dent": 1}).tolist() for read in result.sets] == [[[0, 1]]] * len(photos)
    assert [category.name for category in result.sets[0].categories] == ["dent"]


def test_a_folder_of_masks_that_fit_no_photo_is_still_no_claim():
    assert found({"Masks/a_mask_2.png": WHITE_DOT, "a.jpg": None}).used == {"Masks/a_mask_2.png"}


@pytest.mark.parametrize("claim", ["Ann Smith", "ann_smith", "Golf GT", "Golf-GT", "Mask Ltd"])
def test_a_claims_name_does_not_make_its_sketch_a_mask(claim):
    assert not found({f"{claim}/sketch.png": WHITE_DOT, "CL-2/sketch.png": WHITE_DOT}).used


def test_a_note_called_labels_does_not_make_a_scan_a_mask():
    assert not found({"CL-1/form.png": WHITE_DOT, "CL-1/form.jpg": None, "CL-1/labels.txt": "urgent"}).used
