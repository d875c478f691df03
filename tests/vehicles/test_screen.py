import pytest
from playwright.sync_api import expect

from tests.vehicles.staged import photo


@pytest.fixture
def page(on_file, verify, browse, moderator):
    verify(photo(plate="AB128CD", shot=1), vehicle="V1")
    verify(photo("blue", "XY1"), vehicle="<b>V2", driver="D2")
    opened = browse(moderator, "/projects/cars/vehicles/moderate/")
    expect(opened.locator("#subject")).to_have_text("V1 · driver D1")
    return opened


def test_one_key_decides_with_its_reason_and_a_plate_can_be_corrected(project, page):
    expect(page.locator("mark")).to_have_text(["8", "3"])
    expect(page.locator(".checks .failed")).to_contain_text("Not the reference's plate")
    page.keyboard.press("6")
    expect(page.locator("#subject")).to_have_text("<b>V2 · driver D2")
    page.keyboard.press("u")
    expect(page.locator("#subject")).to_contain_text("V1")
    page.keyboard.press("7")
    expect(page.locator("#subject")).to_contain_text("V2")
    page.keyboard.press("p")
    page.locator("#plate").fill("XY 12")
    page.keyboard.press("Enter")
    page.keyboard.press("1")
    expect(page.locator("#nothing")).to_contain_text("Nothing is waiting")
    expect(page.locator("#saving")).to_have_text("All saved")
    first, second = project.verifications.order_by("pk")
    assert (first.verdict, first.item.decision.content["reason"]) == ("rejected", "plate_mismatch")
    assert (second.vehicle.plate, second.vehicle.reference_id) == ("XY 12", second.pk)


def test_the_two_photos_zoom_together(page):
    def transforms():
        return page.locator(".pair .frame").evaluate_all("all => all.map(f => getComputedStyle(f).transform)")

    whole = transforms()
    page.locator(".pair .frame").last.hover(position={"x": 60, "y": 60})
    page.mouse.wheel(0, -400)
    expect(page.locator(".pair .frame").first).not_to_have_css("transform", whole[0])
    ours, theirs = ([float(n) for n in matrix[7:-1].split(",")] for matrix in transforms())
    assert ours == pytest.approx(theirs, abs=1)
