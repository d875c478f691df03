"""Masks that were drawn on one photo do not land on the photo that replaces it."""

import pytest
from PIL import Image

from reviewapp.claims.services import classes
from tests import pictures
from tests.claims import painted
from tests.claims.io.test_masks import CATEGORIES, SQUARE, coco, stored

DENT = coco([[20, 5, 30, 5, 30, 15]], categories=[{"id": 1, "name": "dent"}], category=1)


@pytest.fixture
def item(project, bring):
    bring({"a.png": painted.photo(1)}, labels=coco(SQUARE))
    bring({}, labels=DENT)
    return project.items.get()


@pytest.mark.parametrize(
    "new", [painted.photo(2), pictures.encoded(Image.new("RGB", (80, 40)))], ids=["same size", "larger"]
)
def test_each_layers_old_file_is_held_back_until_it_is_meant(item, bring, new):
    for labels in (coco(SQUARE), DENT):
        assert bring({"a.png": new}, labels=labels).held_back == 1
    assert stored(item, "parts") is stored(item, "damage") is None
    bring({}, labels=coco(SQUARE), repeat_labels=True)
    assert bring({}, labels=DENT).held_back == 1
    assert (stored(item, "parts").any(), stored(item, "damage")) == (True, None)


def test_masks_that_were_drawn_anew_apply(item, bring):
    report = bring({"a.png": painted.photo(2)}, labels=coco([[0, 0, 12, 0, 12, 10, 0, 10]]))
    assert (report.held_back, (stored(item, "parts") > 0).sum()) == (0, 120)


def test_a_dry_run_foresees_it_and_adopts_no_class(project, item, bring):
    before = classes.names(project, "parts")
    labels = coco(SQUARE, categories=[*CATEGORIES, {"id": 9, "name": "spoiler"}])
    assert bring({"a.png": painted.photo(2)}, labels=labels, dry_run=True).held_back == 1
    assert classes.names(project, "parts") == before
