"""The Import page in Chromium, the second time."""

from playwright.sync_api import expect

from reviewapp.projects import lifecycle
from tests import pictures


def test_a_tick_repeats_held_back_labels_once_and_a_deletion_is_explained(
    project, bring, reviewer, browse, run_jobs, tmp_path
):
    labels = "file,label\nside/a.png,defective\n"
    bring({"side/a.png": pictures.tiny(1)}, labels=labels)
    pictures.write(tmp_path, {"side/a.png": pictures.tiny(2), "labels.csv": labels.encode()})
    page = browse(reviewer, "/projects/cars/import/")
    page.set_input_files("#folder", tmp_path / "side")
    page.set_input_files("#labels", tmp_path / "labels.csv")
    button, outcome = page.get_by_role("button", name="Import", exact=True), page.locator("#outcome")
    for meant, words in ((False, "Labels held back: 1."), (True, "Labels: 1.")):
        page.get_by_label("Repeat labels").set_checked(meant)
        button.click()
        expect(outcome).to_contain_text("Waiting for a worker")
        run_jobs("import")
        expect(outcome).to_contain_text(words)
    expect(page.get_by_label("Repeat labels")).not_to_be_checked()

    lifecycle.delete(project=project)
    button.click()
    expect(page.locator("#alerts")).to_contain_text("This project has been deleted")
