"""From an import to the words on the Overview, the sign-off report and the inbox."""

from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.training import versions
from tests import pictures

API = "/api/v1/projects/cars"
PAGES = "/projects/cars/renderings"


def spot_checks(client, most):
    for done in range(most):
        if (answer := client.post(f"{API}/next/", {"audit_only": True})).status_code == 204:
            return done
        card = answer.json()
        client.post(f"/api/v1/items/{card['id']}/decisions/", {"label": pictures.truth(card["file"])})
    return most


def test_you_can_stop_once_spot_checks_show_it_and_not_while_images_are_unchecked(
    project, stock, retrain, run_jobs, api, reviewer, signed_in
):
    def shown(page=""):
        return signed_in(reviewer).get(f"{PAGES}/{page}").text

    stock(720, labelled=30)
    retrain()
    assert "Too early to say" in shown()
    spot_checks(client := api(reviewer), 20)
    assert "not certain yet. Spot checks will tell more" in shown()
    assert "Do spot checks" in shown()
    assert spot_checks(client, 150) < 150
    assert all("You can stop labelling" in shown(page) for page in ("", "sign-off/"))
    assert "Do spot checks" not in shown()

    stock(150, start=720)
    job_queue.cancel(job=project.jobs.get(state=Job.State.QUEUED))
    for page in ("", "sign-off/"):
        assert "Too early to say: 150 not checked yet." in shown(page)
        assert "Defects probably unfound</span><strong>Unknown" in shown(page)
    assert client.get(f"{API}/inbox/").headers["Walkaround-Unchecked"] == "150"

    client.post(f"{API}/unchecked/")
    run_jobs()
    assert "Walkaround-Unchecked" not in client.get(f"{API}/inbox/").headers
    assert "The figures leave out 150 renderings" in shown()
    assert "You can stop" not in shown()


def test_with_no_spot_check_left_the_advice_is_to_import(project, stock, retrain, signed_in, reviewer):
    stock(30, labelled=30)
    retrain()
    page = signed_in(reviewer).get(f"{PAGES}/").text
    assert "only importing more renderings can tell more" in page
    assert "audit_only" not in page


def test_another_versions_predictions_clear_neither_the_inbox_nor_a_fault(
    project, stock, bring, retrain, api, reviewer, signed_in
):
    stock(30, labelled=30)
    retrain()
    first, client = project.scopes.get().active_version, api(reviewer)
    (pile,) = client.get(f"{API}/inbox/").json()
    client.post(f"{API}/faults/", {"name": "Red", "items": pile["items"]})
    bring({pile["items"][0]["file"]: pictures.tiny(900)})
    retrain()
    assert client.get(f"{API}/faults/").json()[0]["renderings"]["probably gone"] == 1
    assert "Nothing is waiting" in signed_in(reviewer).get(f"{PAGES}/inbox/").text

    versions.activate(version=first)
    job_queue.cancel(job=project.jobs.get(state=Job.State.QUEUED))
    assert "probably gone" not in client.get(f"{API}/faults/").json()[0]["renderings"]
    assert "Nothing is waiting" not in signed_in(reviewer).get(f"{PAGES}/inbox/").text


def test_a_held_spot_check_shows_no_opinion_on_any_page(
    project, stock, retrain, api, reviewer, teammate, signed_in
):
    stock(45, labelled=20)
    retrain()
    held = api(reviewer).post(f"{API}/next/", {"audit_only": True}).json()["id"]
    for person, blind in ((reviewer, True), (teammate, False)):
        listed = {card["id"]: card for card in signed_in(person).get(f"{PAGES}/gallery/").context["cards"]}
        alone = signed_in(person).get(f"{PAGES}/{held}/").context["card"]
        assert {card[hint] is None for card in (listed[held], alone) for hint in ("opinion", "box")} == {
            blind
        }
