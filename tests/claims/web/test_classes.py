import json
from unittest import mock

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image

from ml.memory_budget import Busy
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.claims.io import exporting
from reviewapp.claims.services import annotations, classes, rle
from tests.claims import painted
from tests.claims.io.test_masks import CATEGORIES, SQUARE, coco, exported, stored

PAGE = "/projects/cars/claims/classes/"


@pytest.fixture
def pages(signed_in, owner):
    return signed_in(owner)


def listed(pages, layer="parts"):
    return [(c.name, c.retired) for c in dict(pages.get(PAGE).context["layers"])[layer]]


def test_an_admin_adds_renames_and_retires_classes(project, pages):
    pages.post(PAGE, {"layer": "damage", "name": "<b>hail"})
    dent = project.categories.get(name="dent")
    pages.post(f"{PAGE}{dent.pk}/", {"name": "ding", "retired": "on"})
    expected = listed(pages, "damage")
    assert (expected[1], expected[-1]) == (("ding", True), ("<b>hail", False))
    assert "<b>hail" not in pages.get(PAGE).text
    for name in ("Front Door", "background", ""):
        pages.post(PAGE, {"layer": "damage", "name": name})
        pages.post(f"{PAGE}{dent.pk}/", {"name": name})
    assert listed(pages, "damage") == expected


def test_the_page_lists_parts_in_the_order_of_a_segmenters_unnamed_channels(bring, pages):
    bring({"a.png": painted.photo(1)}, labels=coco(SQUARE))
    assert [name for name, _ in listed(pages)] == ["Front Door", "unused", "wheel"]


def test_an_export_that_has_to_wait_for_memory_is_logged_once(bring, api, reviewer):
    bring({"a.png": painted.photo(1)}, labels=coco(SQUARE))
    client, address = api(reviewer), reverse("claims:coco", args=["cars"])
    with mock.patch.object(exporting, "write_coco", side_effect=Busy), pytest.raises(Busy):
        client.get(address)
    assert json.loads(client.get(address).getvalue())["images"]
    assert AuditEntry.objects.filter(action=AuditAction.EXPORT).count() == 1


def test_a_file_with_a_classs_old_name_means_the_same_class(project, bring):
    bring({"a.png": painted.photo(1)}, labels=coco(SQUARE))
    classes.edit(category=project.categories.get(name="wheel"), name="tyre", retired=False)
    bring({"b.png": painted.photo(2)}, labels=coco(SQUARE, file="b.png"))
    assert len({stored(item, "parts").max() for item in project.items.all()}) == 1
    assert "wheel" not in classes.names(project, "parts").values()


def test_png_pixels_are_the_ids_of_a_file_that_lists_its_background(bring, tmp_path):
    categories = [{"id": 0, "name": "_background_"}, *CATEGORIES]
    bring({"a.png": painted.photo(1)}, labels=coco(SQUARE, categories=categories))
    folder = exported("cars", tmp_path / "out", format="masks")
    assert np.unique(Image.open(folder / "a.png.png")).tolist() == [0, 7]
    assert {c["id"]: c["name"] for c in json.loads((folder / "classes.json").read_text())}[7] == "wheel"


def test_a_file_of_parts_that_merely_lists_damage_says_nothing_about_it(project, bring):
    categories = [*CATEGORIES, {"id": 9, "name": "scratch"}]
    bring({"a.png": painted.photo(1)}, labels=coco(SQUARE, categories=categories))
    assert stored(project.items.get(), "damage") is None


def test_saving_an_untouched_layer_says_nothing_about_classes_that_its_file_lacked(
    project, bring, api, reviewer
):
    bring({"a.png": painted.photo(1)}, labels=coco(SQUARE))
    classes.add(project=project, layer="parts", name="roof")
    item, sent = project.items.get(), painted.sent("front")
    before = annotations.of(item)["parts"]
    sent["masks"]["parts"] = rle.encode(stored(item, "parts"))
    assert api(reviewer).post(f"/api/v1/items/{item.pk}/decisions/", sent).status_code == 201
    assert annotations.of(project.items.get())["parts"] == before
