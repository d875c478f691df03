from playwright.sync_api import expect

from reviewapp.projects.models import Item
from reviewapp.review import decisions, queue
from reviewapp.review.models import Decision, Lease
from tests import pictures


def test_one_key_is_one_decision_and_a_skipped_image_comes_last(screen, items):
    for key, item in zip("123s11112", [*items, items[3]], strict=True):
        screen.press(key, on=item)
    screen.says("Everything is labelled")
    assert screen.saved() == ["ok", "defective", "ambiguous", "skip", *["ok"] * 4, "defective"]
    screen.says("8 of 8 labelled")


def test_undo_brings_images_back_in_turn_with_their_notes(screen, items):
    screen.page.fill("#note", "dent")
    screen.page.keyboard.press("Enter")
    for key, place in [("2", 0), ("1", 1), ("u", 2), ("u", 1)]:
        screen.press(key, on=items[place])
    screen.shows(items[0])
    expect(screen.page.locator("#note")).to_have_value("dent")
    screen.press("3", on=items[0])
    screen.shows(items[1])
    assert screen.saved() == ["defective", "ok", "undo", "undo", "ambiguous"]
    assert Item.objects.exclude(label="").get() == items[0]


def test_digits_work_on_azerty_and_on_the_number_pad(screen, items):
    keyboard = screen.page.context.new_cdp_session(screen.page)
    presses = [("&", "Digit1"), ("é", "Digit2"), ("3", "Numpad3"), ("End", "Numpad1"), ("ы", "KeyS")]
    for (key, code), item in zip(presses, items, strict=False):
        screen.shows(item)
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code})
    screen.shows(items[5])
    assert screen.saved() == ["ok", "defective", "ambiguous", "ok", "skip"]


def test_a_digits_key_labels_even_where_it_types_a_sign_that_zooms(screen, items):
    keyboard = screen.page.context.new_cdp_session(screen.page)

    def press(key, code, shift=False):
        keyboard.send(
            "Input.dispatchKeyEvent", {"type": "keyDown", "key": key, "code": code, "modifiers": 8 * shift}
        )

    def width():
        return screen.page.locator("#stage .rendering").first.bounding_box()["width"]

    fitted = width()
    press("+", "Digit1", shift=True)  # Swiss
    zoomed = width()
    press("-", "Digit6")  # French
    assert width() == zoomed > fitted
    press("+", "Digit1")  # Czech
    screen.shows(items[1])
    assert screen.saved() == ["ok"]


def test_no_key_fires_in_a_note_in_the_key_list_or_by_being_held(screen, items):
    keyboard = screen.page.keyboard
    keyboard.press("?")
    expect(screen.page.get_by_role("dialog")).to_contain_text("Undo")
    for key in ("1", "Escape", "Control+2", "n"):
        keyboard.press(key)
    keyboard.type("12 scratches under 3")
    keyboard.press("Enter")
    keyboard.down("2")
    screen.shows(items[1])
    keyboard.down("2")
    assert screen.saved() == ["defective"]
    assert Decision.objects.get().note == "12 scratches under 3"
    expect(screen.page.locator("#note")).to_have_value("")


def test_zoom_enlarges_and_the_next_image_fits_again(screen, items):
    def width():
        return screen.page.locator("#stage .rendering").first.bounding_box()["width"]

    fitted = width()
    screen.page.keyboard.press("+")
    assert width() > 1.5 * fitted
    screen.page.keyboard.press("0")
    assert width() == fitted
    screen.page.keyboard.press("+")
    screen.page.keyboard.press("1")
    screen.shows(items[1])
    assert width() == fitted


def test_the_last_image_is_said_to_be_with_someone_else_and_then_appears(
    project, stock, teammate, open_screen
):
    (item,) = stock(1)
    queue.take(project=project, reviewer=teammate)
    screen = open_screen()
    screen.says("The last open image is with someone else")
    Lease.objects.update(expires_at=Lease.objects.get().taken_at)
    screen.shows(item)


def test_markup_in_a_name_or_note_stays_text(bring, reviewer, open_screen):
    bring({"<b>x/<b>y.png": pictures.tiny(1)}, options="configuration,<b>paint\n<b>y,<b>red")
    screen, item = open_screen(), Item.objects.get()
    screen.shows(item)
    assert screen.page.locator("main b").count() == 0
    decisions.record(item=item, reviewer=reviewer, label="ok", note="<b>note")
    for path, text in [("renderings/gallery/", "<b>note"), ("renderings/", "<b>x"), ("models/", "<b>x")]:
        screen.page.goto(f"/projects/cars/{path}")
        screen.says(text)
        assert screen.page.locator("main b").count() == 0


def test_an_image_that_does_not_load_can_only_be_skipped_until_it_does(screen, items):
    screen.page.route("**/images/*/", lambda route: route.abort())
    screen.page.reload()
    screen.says(f"Still trying {items[0].path}")
    expect(screen.page.locator("[data-label]:enabled")).to_have_text(["S Skip"])
    screen.page.unroute("**/images/*/")
    screen.press("1", on=items[0])
    screen.shows(items[1])
    assert screen.saved() == ["ok"]
