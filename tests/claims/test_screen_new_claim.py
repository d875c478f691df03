"""The form that sends a new claim's photos to the API, in Chromium."""

from playwright.sync_api import expect

from tests.claims import painted


def test_a_failure_is_shown_and_the_form_can_be_sent_again(project, owner, browse):
    page = browse(owner, "/projects/cars/claims/")
    page.fill("[data-send] [name=reference]", "C-1")
    photo = {"name": "a.png", "mimeType": "image/png", "buffer": painted.photo(1)}
    page.set_input_files("[name=photos]", photo)
    page.route("**/api/v1/projects/cars/claims/", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Open the claim").click()
    expect(page.locator("#alerts")).to_contain_text("The server cannot be reached.")
    with page.expect_navigation():
        page.get_by_role("button", name="Open the claim").click()
    expect(page.locator("h1")).to_contain_text("C-1")
