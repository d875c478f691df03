import numpy as np
import pytest
from django.core.management import call_command
from PIL import Image
from playwright.sync_api import expect

from ml.segments.routing import NEVER
from reviewapp.claims.models import Assessment
from tests.claims import painted
from tests.claims.screen import PATH, Screen


@pytest.fixture
def trained(project, bring, review, retrain):
    """trained(**options): a model, and one open photo with a sticker on each bumper."""

    def train(**options):
        project.options = options
        project.save()
        bring({f"old{n}/a.png": painted.photo(n, "front") for n in range(6)})
        for item in project.items.all():
            review(item, "front")
        bring({"new/a.png": painted.photo(99, stickers=["front", "rear"])})
        retrain()

    return train


def test_an_unexpected_region_stops_automatic_routing(automated, send):
    assert send(painted.photo(101, "front"))["route"] == "automatic"
    claim = send(painted.photo(102, "front"), painted.photo(103, stickers=["rear"]))
    assert (claim["route"], claim["reason"]["code"]) == ("person", "unexpected_region")
    assert sorted(photo["unexpected_regions"] for photo in claim["photos"]) == [0, 1]


def test_such_a_claim_is_no_evidence_for_automation(project, bring, review, retrain):
    bring({f"old{n}/a.png": painted.photo(n, "front", stickers=["rear"]) for n in range(20)})
    for item in project.items.all():
        review(item, "front")
    retrain()
    found = Assessment.objects.get()
    assert found.held_out_results
    assert {doubt for doubt, _ in found.training_results + found.held_out_results} == {NEVER}


def test_heat_maps_export_on_one_scale(trained, tmp_path):
    trained()
    call_command("export", "cars", "--format", "heatmaps", "--out", tmp_path)
    plain, odd = (np.array(Image.open(tmp_path / f"{claim}/a.png.png")) for claim in ("old0", "new"))
    assert np.array_equal(odd, painted.damage("front", "rear") * 200)
    assert not plain.any()


def test_regions_are_stepped_through_and_marked_as_damage_a_part_or_nothing(trained, browse, reviewer):
    trained()
    screen = Screen(browse(reviewer, PATH)).shows("new/a.png")
    screen.press("b", "w")
    screen.says("Is it damage, a part, or nothing?")
    expect(screen.page.locator("#imagined")).to_be_hidden()
    screen.press("1", "x", "q", "q")
    screen.says("It was unexpected")
    screen.find("hood")
    screen.press("w", "q", "q", "z", "z")
    screen.press("1", "Enter")
    parts, damage = screen.saved("new/a.png")
    assert np.array_equal(damage, painted.damage("front", "rear"))
    assert np.array_equal(parts, painted.parts())


def test_a_second_verdict_replaces_the_first(trained, browse, reviewer):
    trained(unexpected="paper")
    screen = Screen(browse(reviewer, PATH)).shows("new/a.png")
    screen.press("w", "1", "x")
    screen.says("Every region is checked")
    expect(screen.page.locator("#imagined img")).to_have_js_property("naturalWidth", painted.WIDTH)
    screen.click(6, 12)
    screen.find("hood")
    screen.press("Enter")
    parts, damage = screen.saved("new/a.png")
    assert not damage.any()
    assert np.array_equal(parts != painted.parts(), painted.damage("front") > 0)
