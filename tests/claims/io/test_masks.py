import csv
import json
from io import BytesIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from reviewapp.claims.services import annotations, class_names, classes, rle
from reviewapp.projects.models import Project
from tests import pictures
from tests.claims import painted

CATEGORIES = [{"id": 7, "name": "wheel"}, {"id": 2, "name": "Front Door"}, {"id": 4, "name": "unused"}]


def coco(*segmentations, file="a.png", categories=CATEGORIES, category=7):
    image = {"id": 1, "file_name": file, "width": 40, "height": 20}
    drawn = [
        {"id": 90 + n, "image_id": 1, "category_id": category, "segmentation": s}
        for n, s in enumerate(segmentations)
    ]
    return json.dumps({"images": [image], "categories": categories, "annotations": drawn})


SQUARE = [[0, 0, 10, 0, 10, 10, 0, 10]]


def exported(slug, path, **options):
    call_command("export", slug, out=path, **{"format": "coco", **options})
    return json.loads(path.read_text()) if path.suffix == ".json" else path


def stored(item, layer):
    item.refresh_from_db()
    return annotations.mask(annotations.of(item), layer)


def test_a_files_classes_replace_the_defaults_and_keep_their_ids(project, bring, tmp_path):
    report = bring(
        {"JPEGImages/a.png": painted.photo(1), "JPEGImages/b.png": painted.photo(2)}, labels=coco(SQUARE)
    )
    assert (report.labelled, project.claims.count()) == (1, 2)
    out = exported("cars", tmp_path / "out.json")
    parts = {c["id"]: c["name"] for c in out["categories"] if class_names.guess_layer(c["name"]) != "damage"}
    assert parts == {7: "wheel", 2: "Front Door", 4: "unused"}
    assert [
        (i["file_name"], a["category_id"], a["area"])
        for i, a in zip(out["images"], out["annotations"], strict=True)
    ] == [("JPEGImages/a.png", 7, 100)]
    assert bring({"JPEGImages/a.png": painted.photo(1)}, labels=coco(SQUARE)).labelled == 0


def test_a_broken_run_length_is_left_out_by_name_and_labels_nothing(project, bring):
    report = bring({"a.png": painted.photo(1)}, labels=coco({"size": [20, 40], "counts": [5, 5]}))
    assert "a.png, annotation 90: its RLE counts add up to 10" in report.notes[0]
    assert project.items.get().label == ""


@pytest.mark.parametrize(("format", "name"), [("coco", "out.json"), ("masks", "out")])
def test_export_then_import_gives_the_same_pixels(project, bring, api, reviewer, tmp_path, format, name):
    files = {"c1/a.png": painted.photo(1)}
    bring(files)
    parts = np.zeros((20, 40), np.uint8)
    parts[2:12, 2:12], parts[5:9, 5:9], parts[15:, 30:], parts[1, 20], parts[:3, 36:] = 3, 0, 3, 5, 255
    sent = painted.sent("front")
    sent["masks"]["parts"] = rle.encode(parts)
    assert api(reviewer).post(f"/api/v1/items/{project.items.get().pk}/decisions/", sent).status_code == 201
    exported("cars", tmp_path / name, format=format)
    call_command(
        "import", "claims", "copy", pictures.write(tmp_path / "photos", files), labels=tmp_path / name
    )

    def named(slug, layer):
        copy = Project.objects.get(slug=slug)
        return np.vectorize({**classes.names(copy, layer), 255: "?"}.get)(stored(copy.items.get(), layer))

    assert all((named("cars", layer) == named("copy", layer)).all() for layer in ("parts", "damage"))


def test_model_and_export_agree_on_the_corner_of_a_turned_photo(project, bring, trainings, retrain, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    lying = Image.new("RGB", (20, 40))
    lying.paste((0, 0, 255), (0, 30, 10, 40))
    for seed in range(6):
        lying.putpixel((19, 0), (seed * 40, 0, 0))
        bring(
            {f"c{seed}/a.jpg": pictures.encoded(lying, "JPEG", exif=exif)},
            labels=coco(SQUARE, file=f"c{seed}/a.jpg"),
        )
    retrain()
    example = trainings[0][0]
    assert example.photo.load()[example.parts.load() > 0, 2].mean() > 200
    assert exported("cars", tmp_path / "out.json")["annotations"][0]["bbox"] == [0, 0, 10, 10]


def test_each_photo_teaches_only_the_layers_and_classes_that_are_known(project, bring, trainings, retrain):
    region = {"shape_attributes": {"name": "rect", "x": 1, "y": 1, "width": 5, "height": 5}}
    for seed in range(6):
        via = {
            "x": {
                "filename": f"c{seed}/a.png",
                "regions": [{**region, "region_attributes": {"name": "damage"}}],
            }
        }
        bring({f"c{seed}/a.png": painted.photo(seed)}, labels=json.dumps(via))
    first = project.items.filter(split="training").first()
    bring({}, labels=coco(SQUARE, file=first.path))
    retrain()
    assert all(example.damage for example in trainings[0])
    (both,) = [example for example in trainings[0] if example.parts]
    assert (both.photo.key, len(both.parts.classes)) == (first.image.sha256, 3)


def test_identical_photos_under_two_names_never_lie_on_both_sides(project, bring):
    bring({f"images/{name}{n}.png": painted.photo(n) for n in range(60) for name in "ab"})
    sides = set(project.items.values_list("image", "split"))
    assert len(sides) == 60
    assert {side for _, side in sides} == {"training", "held_out"}


def test_claims_come_from_folders_a_pattern_or_a_column(project, bring):
    bring({"A-1/photos/x.png": painted.photo(1), "A-1/y.png": painted.photo(2)})
    bring({"B_2_front.png": painted.photo(3), "B_2_rear.png": painted.photo(4)}, pattern="{claim}_*")
    bring(
        {"p.png": painted.photo(5), "q.png": painted.photo(6)}, labels="File;Claim No\np.png;C/3\nq.png;C/3\n"
    )
    assert {str(claim): claim.group.items.count() for claim in project.claims.all()} == {
        "A-1": 2,
        "B_2": 2,
        "C/3": 2,
    }


def test_a_photo_that_the_table_of_claims_leaves_out_is_reported(bring):
    report = bring({"p.png": painted.photo(5), "q.png": painted.photo(6)}, labels="file,claim\np.png,C3\n")
    assert report.notes == ["Files to which labels.csv gives no claim (1): q.png in q"]


def test_editing_one_spot_keeps_a_finer_masks_detail(project, bring, api, reviewer):
    bring({"a.png": painted.photo(1)}, labels=coco([[0, 0, 9, 0, 0, 9]]))
    item = project.items.get()
    before, coarse = stored(item, "parts"), annotations.mask(annotations.of(item), "parts", (20, 10))
    coarse[8:, 18:] = before.max()
    masks = {"width": 20, "height": 10, "parts": rle.encode(coarse)}
    api(reviewer).post(f"/api/v1/items/{item.pk}/decisions/", {"label": "reviewed", "masks": masks})
    before[16:, 36:] = before.max()
    assert (stored(item, "parts") == before).all()


@pytest.mark.parametrize(
    "masks",
    [None, [], {"parts": [0, 800]}, {"width": 20, "height": 40, "parts": [0, 800]}]
    + [
        {"width": 40, "height": 20, "parts": p}
        for p in ([0, 799], [99, 800], [0, 900, 1, -100], ["0", 800], [])
    ],
)
def test_a_mask_that_does_not_fit_is_refused(project, bring, api, reviewer, masks):
    bring({"a.png": painted.photo(1)})
    url = f"/api/v1/items/{project.items.get().pk}/decisions/"
    assert api(reviewer).post(url, {"label": "reviewed", "masks": masks}).status_code == 400
    assert not project.decisions.exists()


def test_raw_and_corrected_exports_differ_by_the_doubtful_segment(project, bring, review, retrain, tmp_path):
    bring({f"c{n}/a.png": painted.photo(n, "front", doubt=0.9) for n in range(6)})
    with pytest.raises(CommandError, match="No model"):
        exported("cars", tmp_path / "none.json", source="raw")
    for item in project.items.all():
        review(item)
    retrain()
    raw, corrected = (
        exported("cars", tmp_path / "o.json", source=s)["annotations"] for s in ("raw", "corrected")
    )
    assert (len(raw), len(corrected)) == (18, 12)
    assert min(annotation["score"] for annotation in raw) == pytest.approx(0.1, abs=1e-3)
    rows = list(csv.DictReader(exported("cars", tmp_path / "o.csv", format="csv", source="raw").open()))
    scratch = next(row for row in rows if row["class"] == "scratch")
    assert [scratch[key] for key in ("claim", "pixels", "x", "y", "width", "height")] == [
        "c0",
        "24",
        "4",
        "10",
        "6",
        "4",
    ]


def test_imported_probabilities_stand_in_for_our_segmenter(project, bring, run_jobs, api, reviewer):
    file = BytesIO()
    np.savez(
        file,
        probabilities=np.eye(3)[painted.parts()].transpose(2, 0, 1) * 0.85 + 0.05,
        classes=["background", "nose", "tail"],
    )
    bring({"c1/a.png": painted.photo(1), "c1/a.png.npz": file.getvalue(), "c1/b.png": painted.photo(2)})
    assert [job.error for job in run_jobs("train") if job.state != "done"] == []
    shown = (
        api(reviewer)
        .get(f"/api/v1/projects/cars/items/{project.items.get(path='c1/a.png').pk}/masks/")
        .json()
    )
    names = {c["value"]: c["name"] for c in shown["classes"]["parts"]}
    assert {names.get(row["class"]) for row in shown["layers"]["parts"]["table"]} == {None, "nose", "tail"}
    assert set(shown["layers"]["parts"]["heat"]) == {"one_minus_p", "one_minus_margin", "entropy"}
    assert project.claims.get().reason == "unprocessed_photo"
