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


def test_choices_are_shown_as_old_and_new_and_outlive_reload_undo_and_skip(project, page):
    def still_chosen():
        expect(page.locator("#filing")).to_contain_text("plate from AB-123-CD to AB128CD · driver stays D1")
        expect(page.locator("#filing")).to_contain_text("reference from the earlier photo to this photo")

    expect(page.locator("#filing")).to_contain_text("plate stays AB-123-CD")
    page.get_by_label("Use the plate AB128CD").click()
    page.keyboard.press("r")
    page.locator("#note").fill("New plate")
    page.reload()
    still_chosen()
    expect(page.locator("#note")).to_have_value("New plate")
    for key in "1us":
        page.keyboard.press(key)
        expect(page.locator("#subject")).to_contain_text("V1" if key == "u" else "V2")
    page.keyboard.press("0")
    still_chosen()
    expect(page.locator("#notes")).to_contain_text("New plate")
    page.keyboard.press("1")
    expect(page.locator("#nothing")).to_contain_text("Nothing is waiting")
    found = project.verifications.earliest("pk")
    page.goto(f"/projects/cars/vehicles/verifications/{found.pk}/")
    still_chosen()
    with page.expect_navigation():
        page.keyboard.press("1")
    assert project.vehicles.values_list("plate", "reference").get(external_id="V1") == ("AB128CD", found.pk)


def test_a_vehicles_next_photo_is_shown_with_what_the_last_one_filed(project, verify, browse, moderator):
    first, _ = (verify(photo(car), vehicle="V1") for car in ("red", "blue"))
    page = browse(moderator, "/projects/cars/vehicles/moderate/")
    expect(page.locator("#filing")).to_contain_text("reference from none to this photo")
    page.keyboard.press("1")
    expect(page.locator("#filing")).to_contain_text("reference stays the earlier photo")
    expect(page.get_by_alt_text("Reference", exact=True)).to_be_visible()
    page.keyboard.press("1")
    expect(page.locator("#nothing")).to_contain_text("Nothing is waiting")
    expect(page.locator("#saving")).to_have_text("All saved")
    assert project.vehicles.get().reference_id == first["id"]


def test_an_admins_stale_page_asks_before_it_overrules(project, verify, rule, browse, owner):
    found = verify(photo(), vehicle="V1")
    page = browse(owner, f"/projects/cars/vehicles/verifications/{found['id']}/")
    expect(page.locator("#filing")).to_be_visible()
    rule(found, "rejected", note="Stolen")
    page.keyboard.press("1")
    expect(page.locator("#alerts")).to_contain_text("rejected, with the note “Stolen”")
    with page.expect_navigation():
        page.get_by_role("button", name="Keep that").click()
    expect(page.locator("#notes")).to_contain_text("Stolen")
    expect(page.locator("#note")).to_have_value("")
    assert project.verifications.get().verdict == "rejected"


def test_photos_that_do_not_load_can_only_be_skipped_until_they_do(page):
    page.route("**/evidence/*", lambda route: route.abort())
    page.reload()
    expect(page.locator("#nothing")).to_contain_text("These photos do not load")
    expect(page.locator("[data-label]:enabled")).to_have_text(["S Skip"])
    page.unroute("**/evidence/*")
    expect(page.get_by_role("button", name="1 Approve")).to_be_enabled()
