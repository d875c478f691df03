"""Drawing masks in Chromium, in a project that has no model."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image
from playwright.sync_api import expect

from reviewapp.claims.services import classes, merging
from reviewapp.review import decisions
from reviewapp.review.models import Decision
from tests import pictures
from tests.claims.screen import PATH, Screen, stored

PHOTO = "one/a.png"
FILL_STORAGE = """() => {
  for (let size = 2 ** 22, name = 0; size >= 1; ) {
    try { localStorage.setItem(name++, "x".repeat(size)); } catch { size /= 2; }
  }
}"""


def grey(shade):
    return pictures.encoded(Image.new("RGB", (200, 100), (shade,) * 3))


def rectangle(left, top, right, bottom, value):
    expected = np.zeros((100, 200))
    expected[top:bottom, left:right] = value
    return expected


@pytest.fixture
def screen(bring, reviewer, browse):
    bring({PHOTO: grey(90)})
    return Screen(browse(reviewer, PATH)).shows(PHOTO)


def test_one_undo_takes_back_one_whole_stroke(screen):
    screen.press("b")
    screen.drag((20, 20), (180, 20))
    screen.drag((20, 70), (180, 70))
    screen.press("z", "e")
    screen.drag((100, 5), (100, 40))
    screen.press("Control+z", "y", "Enter")
    parts, damage = screen.saved(PHOTO)
    assert parts[20, 20:90].all()
    assert parts[20, 110:180].all()
    assert not parts[:, 95:105].any()
    assert not parts[30:].any()
    assert damage is None


def test_a_stray_enter_saves_nothing_and_a_polygon_lands_where_it_was_drawn_when_zoomed(screen):
    screen.says("No model yet")
    screen.press("Enter")
    screen.says("Not saved")
    assert not Decision.objects.exists()
    screen.press("+", "ArrowLeft", "p")
    screen.drag((100, 50), (105, 50), button="middle")
    screen.find("wind sh")
    screen.polygon(70, 30, 110, 60)
    screen.says("Says nothing about damage")
    screen.press("d")
    screen.says("Saves that there is no damage")
    screen.press("Enter")
    parts, damage = screen.saved(PHOTO)
    assert_array_equal(parts, rectangle(70, 30, 110, 60, 11))
    assert_array_equal(damage, 0)


def test_a_half_drawn_mask_outlives_its_tab_and_a_save_can_be_taken_back(screen):
    screen.polygon(10, 10, 50, 40)
    killed, screen.page = screen.page, screen.page.context.new_page()
    killed.close()
    screen.page.goto(PATH)
    screen.says("Your unsaved work on this photo is back")
    screen.press("Enter", "u")
    assert screen.shows(PHOTO).saved(PHOTO) == (None, None)
    screen.press("Enter")
    assert_array_equal(screen.saved(PHOTO)[0], rectangle(10, 10, 50, 40, 1))
    assert screen.page.evaluate("Object.keys(localStorage)") == []


def test_full_storage_is_said_and_loses_nothing(screen):
    screen.page.evaluate(FILL_STORAGE)
    screen.polygon(10, 10, 50, 40)
    screen.says("would not outlive the tab")
    screen.page.context.set_offline(True)
    screen.press("Enter")
    screen.says("Keep this tab open")
    screen.page.context.set_offline(False)
    assert_array_equal(screen.saved(PHOTO)[0], rectangle(10, 10, 50, 40, 1))


def test_a_refused_save_is_offered_again(project, screen, teammate):
    decisions.record(item=project.items.get(), reviewer=teammate, label="unusable")
    screen.polygon(10, 10, 50, 40)
    screen.press("Enter")
    screen.says("Not saved: Someone else")
    screen.page.goto(f"{PATH}?claim={project.claims.get().pk}")
    screen.says("front bumper", "#names")
    screen.page.get_by_role("button", name="Discard it").click()
    expect(screen.page.locator("#names")).to_be_empty()


def test_classes_renamed_or_retired_meanwhile_are_saved_and_then_follow_suit(project, screen):
    for value, name, retired in [(1, "nose", False), (2, "rear_bumper", True)]:
        category = project.categories.get(layer="parts", value=value)
        classes.edit(category=category, name=name, retired=retired)
    screen.polygon(10, 10, 50, 40)
    screen.press("2")
    screen.polygon(60, 10, 90, 40)
    screen.press("Enter")
    assert_array_equal(screen.saved(PHOTO)[0], rectangle(10, 10, 50, 40, 1) + rectangle(60, 10, 90, 40, 2))
    screen.page.goto(f"{PATH}?claim={project.claims.get().pk}")
    screen.says("rear bumper", "#names")
    screen.says("nose", "#digits")
    expect(screen.page.locator("#digits")).not_to_contain_text("rear bumper")


def test_the_corner_of_a_rotated_photo_is_the_same_on_screen_and_in_the_mask(bring, reviewer, browse):
    sideways, exif = Image.new("RGB", (40, 20)), Image.Exif()
    sideways.paste("white", (0, 0, 8, 8))
    exif[ExifTags.Base.Orientation] = 6
    bring({"one/a.jpg": pictures.encoded(sideways, "JPEG", exif=exif)})
    screen = Screen(browse(reviewer, PATH)).shows("one/a.jpg")
    brightness = """(photo) => {
      const context = new OffscreenCanvas(20, 40).getContext("2d");
      context.drawImage(photo, 0, 0, 20, 40);
      return context.getImageData(16, 4, 1, 1).data[0];
    }"""
    assert screen.page.locator(".photo").evaluate(brightness) > 200
    screen.polygon(12, 0.2, 21, 8)
    screen.press("Enter")
    expected = np.zeros((40, 20))
    expected[:8, 12:] = 1
    assert_array_equal(screen.saved("one/a.jpg")[0], expected)


def test_clicks_refine_an_outline_and_only_the_newest_answer_counts(screen, run_jobs, monkeypatch):
    def outline(photo, *, points, box, size, **_):
        """The box, or else the left half; an excluded point cuts off what lies below it."""
        inside = rectangle(*np.int32(np.round(np.multiply(box or (0, 0, 0.5, 1), size * 2))), 1)
        for _, y, included in points:
            inside[round(y * size[1]) :] *= included
        return inside > 0

    def ask(action, *place, **how):
        with screen.page.expect_response("**/outline/"):
            action(*place, **how)

    monkeypatch.setattr("ml.segments.prompting.outline", outline)
    ask(screen.click, 30, 30)
    ask(screen.click, 30, 60, button="right")
    screen.press("3")
    run_jobs("outline")
    screen.says("hood", "#names")
    screen.press("d")
    ask(screen.drag, (120, 20), (160, 50))
    run_jobs("outline")
    expect(screen.page.locator("#proposed")).not_to_have_attribute("d", "")
    screen.press("a", "Enter")
    parts, damage = screen.saved(PHOTO)
    assert_array_equal(parts, rectangle(0, 0, 100, 60, 3))
    assert_array_equal(damage, rectangle(120, 20, 160, 50, 1))

    monkeypatch.setattr("ml.segments.prompting.outline", lambda *_, **__: 1 / 0)
    screen.press("u")
    ask(screen.click, 30, 30)
    run_jobs("outline")
    screen.says("Click again, or use the brush")


def test_a_claim_starts_at_the_chosen_photo_and_ends_on_its_page(project, bring, reviewer, browse):
    bring({PHOTO: grey(90), "one/b.png": grey(91)})
    claim, second = project.claims.get(), project.items.get(path="one/b.png")
    screen = Screen(browse(reviewer, f"{PATH}?claim={claim.pk}&photo={second.pk}")).shows("one/b.png")
    screen.press("g")
    screen.shows(PHOTO).polygon(10, 10, 50, 40)
    screen.press("Enter")
    screen.page.wait_for_url(f"**/claims/{claim.pk}/")
    assert project.items.get(pk=second.pk).label == "unusable"
    assert stored(PHOTO)[0].any()


def test_a_stroke_needs_no_mouse(screen):
    screen.press("b", "m")
    expect(screen.page.locator("#undo-edit")).to_be_disabled()
    screen.page.keyboard.down("m")
    screen.press(*["Shift+ArrowRight"] * 20)
    screen.page.keyboard.up("m")
    screen.press("Enter")
    rows, columns = screen.saved(PHOTO)[0].nonzero()
    # From the middle of the photo to the right, with a brush that is 18 pixels wide.
    assert (rows.mean(), columns.min()) == (pytest.approx(50, abs=1), pytest.approx(91, abs=1))
    assert columns.max() > 118


@pytest.mark.parametrize("reloaded", [False, True])
def test_what_is_drawn_follows_a_merge_and_a_move_that_are_made_meanwhile(project, screen, reloaded):
    for digit, left in (("1", 10), ("2", 60), ("3", 110)):
        screen.press(digit)
        screen.polygon(left, 20, left + 40, 60)
    front, rear, hood = classes.of(project)[:3]
    merging.merge(category=front, into=hood)
    merging.merge(category=rear, into=None)
    if reloaded:
        screen.page.reload()
        screen.shows(PHOTO)
    screen.press("Enter")
    parts, damage = screen.saved(PHOTO)
    assert parts[40, [30, 130]].tolist() == [hood.value, hood.value]
    assert damage[40, [30, 80, 130]].tolist() == [0, rear.became.value, 0]
    assert rear.value not in parts
