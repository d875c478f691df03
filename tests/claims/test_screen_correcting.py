"""Correcting a model's segments in Chromium."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from playwright.sync_api import expect

from ml.segments.arrays import UNKNOWN, Reading, Segmentation
from tests.claims import painted
from tests.claims.screen import PATH, Screen

PHOTO = "new/a.png"
FRONT_BUMPER, REAR_BUMPER, HOOD, TRUNK, ROOF, WHEEL = 1, 2, 3, 4, 5, 18
SCRATCH, DENT = 1, 2
BODY, UNSURE, WORST, CORRECTED = np.s_[4:], np.s_[6:9, 2:6], np.s_[6:9, 12:16], np.s_[6:9, 22:26]
DAMAGED = np.s_[12:16, 30:36]


def segmentation(*segments):
    """Each is (place, class, uncertainty, corrected, removed, second likeliest), on top of the last."""
    ids = np.zeros((painted.HEIGHT, painted.WIDTH), np.uint16)
    for number, (place, *_) in enumerate(segments):
        ids[place] = number
    _, classes, uncertainty, corrected, removed, second = zip(*segments, strict=True)
    tables = np.uint8(classes), np.float32(uncertainty), np.uint8(corrected), np.uint8(removed)
    return Segmentation(ids, *tables, np.uint8([classes, second]).T, {"entropy": np.uint8(ids)})


def mask(*patches, rest=0):
    expected = np.full((painted.HEIGHT, painted.WIDTH), rest)
    for place, value in patches:
        expected[place] = value
    return expected


@pytest.fixture
def screen(project, reviewer, bring, review, retrain, browse, monkeypatch):
    background = (np.s_[:], 0, 0.9, 0, 0, 1)
    parts = segmentation(
        background,
        (BODY, FRONT_BUMPER, 0.1, FRONT_BUMPER, 0, REAR_BUMPER),
        (UNSURE, HOOD, 0.6, HOOD, FRONT_BUMPER, WHEEL),
        (WORST, TRUNK, 0.9, TRUNK, FRONT_BUMPER, HOOD),
        (CORRECTED, ROOF, 0.4, FRONT_BUMPER, FRONT_BUMPER, HOOD),
    )
    damage = segmentation(background, (DAMAGED, SCRATCH, 0.95, SCRATCH, 0, DENT))
    monkeypatch.setattr(painted.Model, "read", lambda *_: Reading(parts, damage, np.float16([1, 0])))
    bring({f"old{n}/a.png": painted.photo(n) for n in range(5)})
    for item in project.items.all():
        review(item)
    bring({PHOTO: painted.photo(9)})
    retrain()
    return Screen(browse(reviewer, PATH)).shows(PHOTO)


def test_doubts_come_worst_first_and_each_takes_one_key_and_no_request(screen):
    screen.says("4 doubtful segments")
    requests = []
    screen.page.on("request", lambda request: requests.append(request.url))
    screen.press("w")
    for words, key in [("Probably wrong · 0.90", "x"), ("hood", "1"), ("Corrected to front bumper", "k")]:
        screen.says(words, "#about")
        screen.press(key)
    screen.says("scratch", "#about")
    screen.press("1")
    screen.says("All doubts are checked")
    assert requests == []

    screen.press("Enter")
    screen.says("Everything is reviewed")
    parts, damage = screen.saved(PHOTO)
    assert_array_equal(parts, mask((BODY, FRONT_BUMPER), (UNSURE, WHEEL)))
    assert_array_equal(damage, mask((DAMAGED, DENT)))


def test_a_partial_save_holds_only_what_was_checked_and_can_be_finished_later(project, screen):
    screen.press("w", "x", "q")
    screen.find("roof")
    screen.press("k", "z", "o")
    parts, damage = screen.saved(PHOTO)
    assert_array_equal(parts, mask((WORST, ROOF), rest=UNKNOWN))
    assert damage is None

    claim = project.claims.get(group__name="new")
    screen.page.goto(f"{PATH}?claim={claim.pk}")
    screen.says("Dotted areas are not reviewed")
    screen.says("3 doubtful segments")
    screen.press("Enter", "Enter")
    screen.page.wait_for_url(f"**/claims/{claim.pk}/")
    screen.page.goto(PATH)
    assert_array_equal(screen.saved(PHOTO)[0], mask((BODY, FRONT_BUMPER), (UNSURE, HOOD), (WORST, ROOF)))


def test_peoples_edits_win_over_the_raw_mask_and_over_later_verdicts(screen):
    screen.press("t", "End", "Enter")
    screen.says("1 doubtful segment")
    screen.press("h")
    expect(screen.page.locator("#heat")).not_to_have_js_property("naturalWidth", 0)
    screen.press("2")
    screen.polygon(1, 14, 5, 18)
    screen.press("v")
    screen.click(10, 16)
    screen.says("Probably right", "#about")
    screen.press("x", "r", "Enter")
    drawn = (np.s_[14:18, 1:5], REAR_BUMPER)
    assert_array_equal(screen.saved(PHOTO)[0], mask(drawn, (UNSURE, HOOD), (WORST, TRUNK), (CORRECTED, ROOF)))


def test_a_photo_whose_masks_do_not_load_can_only_be_skipped_until_they_do(screen):
    screen.page.route("**/masks/", lambda route: route.fulfill(status=503))
    screen.page.reload()
    screen.says("The server answered 503. Still trying.", "#nothing")
    expect(screen.page.locator("[data-label]:enabled")).to_have_text(["S Skip"])
    screen.page.unroute("**/masks/")
    screen.shows(PHOTO)
    expect(screen.page.get_by_role("button", name="Unusable")).to_be_enabled()
