"""The pages on which a class is merged, moved and coloured."""

import re
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.claims.services import classes, merging
from tests.claims import painted

PAGE = "/projects/cars/claims/classes/"


@pytest.fixture
def pages(signed_in, owner):
    return signed_in(owner)


@pytest.fixture
def pk(project):
    return {category.name: category.pk for category in classes.of(project)}


def form(page):
    return dict(re.findall(r'type="hidden" name="(into|etag)" value="(\w*)"', page.text))


def test_the_page_counts_the_photos_that_show_a_class(project, bring, review, pages, pk, monkeypatch):
    bring({f"{n}.png": painted.photo(n) for n in range(3)})
    for item, places in zip(project.items.all(), (["front"], ["front", "rear"], []), strict=True):
        review(item, *places)
    pages.post(f"{PAGE}{pk['scratch']}/merge/", {"into": pk["dent"]})
    assert "<strong>2 reviewed photos</strong>" in pages.get(f"{PAGE}{pk['dent']}/merge/").text
    monkeypatch.setattr(merging, "COUNTING_SECONDS", 0)
    assert re.search("About [03] reviewed.*a sample of 1", pages.get(f"{PAGE}{pk['dent']}/merge/").text)


def test_a_form_that_is_sent_twice_is_done_and_logged_once(pages, pk, owner):
    for name, asked in (("scratch", {"into": pk["dent"]}), ("hood", {})):
        url = f"{PAGE}{pk[name]}/merge/"
        sent = form(pages.get(url, asked))
        assert [pages.post(url, sent).get("Location") for _click in range(2)] == [PAGE, PAGE]
    logged = AuditEntry.objects.filter(action=AuditAction.CLASSES, by=owner).order_by("pk")
    assert [entry.detail for entry in logged] == [
        "Class 1 of damage: “scratch” merged into “dent” of damage",
        "Class 3 of parts: “hood” moved to damage",
    ]
    layers = dict(pages.get(PAGE).context["layers"])
    assert [c.name for c in layers["damage"]] == ["dent", "crack", "broken", "missing", "hood"]
    assert "hood" not in [c.name for c in layers["parts"]]


def test_older_pages_are_told_what_a_colleague_has_done(project, pages, pk):
    url, opposite = (f"{PAGE}{pk[name]}/merge/" for name in ("scratch", "dent"))
    sent, other_way = (
        form(pages.get(url, {"into": pk["dent"]})),
        form(pages.get(opposite, {"into": pk["scratch"]})),
    )
    pages.post(f"{PAGE}{pk['dent']}/", {"name": "ding"})
    asked = pages.post(url, sent)
    assert (asked.status_code, project.categories.exclude(became=None).count()) == (409, 0)
    pages.post(url, form(asked))
    for late, fields in ((opposite, other_way), (f"{PAGE}{pk['scratch']}/", {"name": "line"})):
        pages.post(late, fields)
        assert "“scratch” has become “ding”" in pages.get(PAGE).text
    assert [c.name for c in project.categories.exclude(became=None)] == ["scratch"]


def test_a_class_is_not_merged_into_itself_or_a_retired_one(project, pages, pk):
    pages.post(f"{PAGE}{pk['crack']}/", {"name": "crack", "retired": "on"})
    for into in (pk["dent"], pk["crack"], "x", 2**62):
        pages.post(f"{PAGE}{pk['dent']}/merge/", {"into": into})
    assert not project.categories.exclude(became=None).exists()


def test_a_move_to_a_name_that_is_in_use_there_says_that_it_merges(project, pages, pk):
    project.categories.filter(pk=pk["hood"]).update(name="Dent")
    project.categories.update(placeholder=False)
    page = pages.get(f"{PAGE}{pk['hood']}/merge/")
    assert "Merge into “dent”" in page.text
    pages.post(f"{PAGE}{pk['hood']}/merge/", form(page))
    assert project.categories.get(pk=pk["hood"]).became_id == pk["dent"]


def test_a_colour_reaches_the_api_and_the_claims_pictures(project, bring, review, pages, pk, api, owner):
    bring({"a.png": painted.photo(1)})
    item = project.items.get()
    review(item, "rear")

    def green():
        picture = Image.open(BytesIO(pages.get(f"/projects/cars/claims/photos/{item.pk}/").content))
        pixels = np.array(picture, int)
        return (pixels[..., 1] - pixels[..., [0, 2]].max(axis=2) > 50).any()

    for name in ("front_bumper", "rear_bumper"):
        pages.post(f"{PAGE}{pk[name]}/", {"name": name, "colour": "#333333"})
    assert not green()
    for colour in ("#00FF00", "red", '#123456"'):
        pages.post(f"{PAGE}{pk['scratch']}/", {"name": "scratch", "colour": colour})
    assert green()
    listed = api(owner).get(f"/api/v1/projects/cars/items/{item.pk}/masks/").json()["classes"]["damage"]
    assert listed[0]["colour"] == "#00ff00"
    assert len({entry["colour"] for entry in listed}) == 5
