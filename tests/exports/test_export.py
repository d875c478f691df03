import csv
import json
from io import BytesIO, StringIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from PIL import ExifTags, Image

from reviewapp.exports import batches, text
from reviewapp.projects.models import Item
from reviewapp.review import decisions, schedule
from tests import pictures


@pytest.fixture
def download(reviewer, api):
    return lambda **asked: api(reviewer).get("/api/v1/projects/cars/export/", asked).getvalue().decode()


def rows(table):
    return list(csv.DictReader(StringIO(table, newline="")))


def test_csv_and_json_lines_carry_labels_and_predictions(project, stock, learner, run_jobs, download):
    stock(20, labelled=16)
    assert {row["prediction"] for row in rows(download())} == {""}
    schedule.retrain(project=project)
    run_jobs()
    assert download().startswith("file,view,label,prediction,p_defective,uncertainty,")
    table, lines = rows(download()), list(map(json.loads, download(format="jsonl").splitlines()))
    truth = [pictures.truth(row["file"]) for row in table]
    assert [row["prediction"] for row in table] == truth
    assert [row["label"] for row in table] == truth[:16] + [""] * 4
    assert [line["p_defective"] for line in lines] == [float(row["p_defective"]) for row in table]
    assert len(rows(download(label="none"))) == 4


def test_rows_are_fetched_a_page_at_a_time_as_they_are_sent(
    project, stock, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(batches, "ROWS", 3)
    monkeypatch.setattr(batches, "ITEMS", 3)
    monkeypatch.setattr(text, "ROWS_A_PIECE", 3)
    items = stock(6, labelled=2)
    pieces = text.export(project, project.items.all(), "jsonl", "reviewed")
    with django_assert_num_queries(1):
        first = next(pieces)
    with django_assert_num_queries(3):
        lines = "".join([first, *pieces]).splitlines()
    assert [json.loads(line)["file"] for line in lines] == [item.path for item in items]
    assert list(batches.items(project.items.all())) == items


def test_formulas_stay_text_in_csv_and_untouched_in_json(bring, reviewer, download):
    bring({"=1+1/@a.png": pictures.tiny(1)})
    decisions.record(item=Item.objects.get(), reviewer=reviewer, label="ok", note="=1+1")
    (row,) = rows(download())
    assert (row["file"], row["view"], row["note"]) == ("'=1+1/@a.png", "'=1+1", "'=1+1")
    assert json.loads(download(format="jsonl"))["note"] == "=1+1"


def test_an_export_imports_into_another_project_as_it_was(project, reviewer, tmp_path):
    names = ["=van_C1_rear.png", "van_C2_côté.png", "van_C,3_rear.png", "van_C4_rear.png"]
    folder = pictures.write(tmp_path / "in", {name: pictures.tiny(n) for n, name in enumerate(names)})
    call_command("import", "renderings", "cars", folder, "--pattern={model}_{configuration}_{view}")
    said = [("ok", "=1+1"), ("defective", 'a "dent",\ntwo lines'), ("ambiguous", "-")]
    for name, (label, note) in zip(names, said, strict=False):
        decisions.record(item=project.items.get(path=name), reviewer=reviewer, label=label, note=note)

    call_command("export", "cars", "--format=csv", "--out", tmp_path / "out/labels.csv")
    call_command("import", "renderings", "copy", folder, "--labels", tmp_path / "out/labels.csv")

    facts = Item.objects.values_list(
        "path", "scope__family", "scope__name", "group__name", "label", "decision__note"
    )
    assert set(facts.filter(project__slug="copy")) == set(facts.filter(project=project))
    exported = rows((tmp_path / "out/labels.csv").read_text(encoding="utf-8"))
    assert {row["label"] for row in exported} == {"ok", "defective", ""}


def test_an_export_that_cannot_be_written_is_one_line(project, tmp_path):
    with pytest.raises(CommandError, match="directory"):
        call_command("export", "cars", "--out", tmp_path)


def test_screen_and_model_agree_on_the_corner_of_a_turned_photo(bring, learner, run_jobs, reviewer, api):
    photo, exif = Image.new("RGB", (40, 20)), Image.Exif()
    photo.paste("white", (0, 0, 10, 10))
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    bring({"side/C0001.jpg": pictures.encoded(photo, "JPEG", exif=exif)})
    seen = []
    learner.first_order = lambda pool, **_: seen.append(pool[0].load()) or np.arange(1)
    run_jobs()

    card = api(reviewer).post("/api/v1/projects/cars/next/").json()
    assert (card["width"], card["height"]) == (20, 40)
    served = [
        Image.open(BytesIO(api(reviewer).get(card["image_url"], {"size": size}).content))
        for size in ("full", "thumbnail", "thumbnail")
    ]
    assert not any(image.getexif() for image in served)
    for pixels in [seen[0], *(np.array(image.convert("RGB")) for image in served)]:
        assert pixels.shape == (40, 20, 3)
        assert (pixels[[4, 4, 35, 35], [4, 15, 4, 15], 0] > 128).tolist() == [False, True, False, False]
