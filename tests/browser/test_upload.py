import pytest
from playwright.sync_api import expect

from reviewapp.projects.models import Item
from tests import pictures


@pytest.fixture
def page(reviewer, browse):
    return browse(reviewer, "/projects/cars/import/")


@pytest.fixture
def press(page, run_jobs):
    """Presses a button, does the worker's part, and returns the report on the page."""

    def submit(button):
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator(".outcome")).to_contain_text("Waiting for a worker")
        run_jobs("import")
        return page.locator(".outcome")

    return submit


def test_five_hundred_files_go_in_at_once_though_one_request_breaks_off(page, press, tmp_path):
    folder = pictures.write(tmp_path / "coupe", pictures.tiny_files(500) | {"side/<b>x.png": b"text"})
    (tmp_path / "labels.csv").write_text("file,label\nside/C0001.png,ok\nside/C0002.png,banana\n")
    page.route("**/imports/", lambda route: route.abort(), times=1)
    page.set_input_files("#folder", folder)
    page.set_input_files("#labels", tmp_path / "labels.csv")
    report = press("Import")
    for words in ("Files: 500 new, 1 left out. Labels: 1.", "“banana”", "side/<b>x.png"):
        expect(report).to_contain_text(words)
    assert Item.objects.filter(scope__family="coupe", scope__name="side").count() == 500


def test_a_dry_run_tries_a_pattern_and_the_same_files_then_go_in(page, press, tmp_path):
    pictures.write(tmp_path, {"C1_rear.png": pictures.tiny(1)})
    page.set_input_files("#files", tmp_path / "C1_rear.png")
    page.fill("#pattern", "{configuration}_{view}")
    expect(press("Preview").get_by_role("row", name="C1_rear.png rear C1")).to_be_visible()
    assert not Item.objects.exists()
    expect(press("Import")).to_contain_text("Files: 1 new.")
    assert Item.objects.get().scope.name == "rear"


def test_enter_in_a_previews_field_previews_again(page, press, run_jobs, tmp_path):
    pictures.write(tmp_path, {"C1_rear.png": pictures.tiny(1)})
    page.set_input_files("#files", tmp_path / "C1_rear.png")
    press("Preview")
    page.fill("#again-pattern", "{configuration}_{view}")
    page.keyboard.press("Enter")
    expect(page.locator(".outcome")).to_contain_text("Waiting for a worker")
    run_jobs("import")
    expect(page.get_by_role("row", name="C1_rear.png rear C1")).to_be_visible()
    assert not Item.objects.exists()


def test_importing_nothing_says_what_to_send(page):
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#alerts")).to_contain_text("Send at least one image")
