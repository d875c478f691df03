from io import BytesIO

import numpy as np
import pytest
import yaml
from django.core.management import CommandError, call_command
from PIL import ExifTags, Image

from reviewapp.claims.services import annotations, classes
from reviewapp.projects.models import Project, Split
from tests.claims import painted
from tests.claims.io.exports import SQUARE, coco, write


def turned():
    """40x20 once it is upright."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (20, 40), "red").save(file := BytesIO(), "JPEG", exif=exif)
    return file.getvalue()


def names_by_pixel(project):
    return {
        (item.path.rpartition("/")[2], layer): np.vectorize(classes.names(project, layer).get)(mask).tolist()
        for item in project.items.all()
        for layer in ("parts", "damage")
        if (mask := annotations.mask(annotations.of(item), layer)) is not None
    }


@pytest.fixture
def exported(project, tmp_path):
    door = [[0, 0, 30, 2, 25, 20, 3, 17]]
    marked = {
        "CL-1/a.png": [("door", door), ("dent", SQUARE)],
        "CL-2/b.jpg": [("dent", door), ("scratch", SQUARE)],
    }
    files = {"CL-1/a.png": painted.photo(0), "CL-2/b.jpg": turned(), "labels.json": coco(marked)}
    call_command("import", "claims", "cars", write(tmp_path / "in", files))
    project.items.update(split=Split.TRAINING)
    project.items.filter(path="CL-2/b.jpg").update(split=Split.HELD_OUT)
    call_command("export", "cars", "--format=yolo", "--out", tmp_path / "yolo")
    return tmp_path / "yolo"


def test_held_out_photos_are_for_validation_and_all_are_upright(exported):
    settings = yaml.safe_load((exported / "data.yaml").read_bytes())
    assert (exported / settings["train"] / "CL-1/a.png").read_bytes() == painted.photo(0)
    with Image.open(exported / settings["val"] / "CL-2/b.jpg") as image:
        assert (image.size, dict(image.getexif())) == ((40, 20), {})
    rows = (exported / "labels/val/CL-2/b.txt").read_text().splitlines()
    assert {settings["names"][int(row.split()[0])] for row in rows} == {"dent", "scratch"}


def test_the_folder_comes_in_again_with_the_same_pixels_and_claims(project, exported):
    call_command("import", "claims", "again", exported)
    again = Project.objects.get(slug="again")
    assert names_by_pixel(again) == names_by_pixel(project)
    assert len(names_by_pixel(again)) == 3
    assert sorted(again.groups.values_list("name", flat=True)) == ["CL-1", "CL-2"]


def test_an_earlier_export_is_not_mixed_in(exported):
    with pytest.raises(CommandError, match="not an empty folder"):
        call_command("export", "cars", "--format=yolo", "--out", exported)
