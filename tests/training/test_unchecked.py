import pytest

from reviewapp.jobs import job_queue
from reviewapp.jobs.models import OPEN
from reviewapp.projects.models import Item
from reviewapp.renderings.worker.engine import RenderingsEngine
from reviewapp.review import schedule
from reviewapp.training import unchecked, versions
from tests import pictures

PAGES = [f"/projects/cars/{page}/" for page in ("models", "renderings", "renderings/inbox")]
BUTTON = "/projects/cars/models/unchecked/"


@pytest.fixture
def trained(project, stock, learner, run_jobs):
    stock(20, labelled=20)
    schedule.retrain(project=project)
    run_jobs()
    return project.scopes.get()


def cancel_all(project):
    for job in project.jobs.filter(state__in=OPEN):
        job_queue.cancel(job=job)


def test_pages_own_up_to_cancelled_scoring_until_the_button_has_had_it_done(
    project, trained, stock, run_jobs, reviewer, signed_in
):
    browser = signed_in(reviewer)
    stock(15, start=20)
    assert "Scoring is under way" in browser.get(PAGES[0]).text
    cancel_all(project)
    for page in PAGES:
        assert "15 not checked yet" in (text := browser.get(page).text)
        assert "Check them" in text
    browser.post(BUTTON)
    assert "Check them" not in browser.get(BUTTON).text
    run_jobs()
    assert "Checking has finished" in browser.get(BUTTON).text
    assert not any('id="unchecked"' in browser.get(page).text for page in PAGES)


def test_after_a_rollback_the_other_versions_predictions_are_unchecked(project, trained, stock, run_jobs):
    stock(4, labelled=4, start=20)
    schedule.retrain(project=project)
    run_jobs()
    assert unchecked.of(project).up_to_date
    versions.activate(version=trained.versions.get(number=1))
    cancel_all(project)
    assert unchecked.of(project) == unchecked.Unchecked(24, behind=True, stalled=True)
    unchecked.check(project=project)
    run_jobs()
    assert unchecked.of(project).up_to_date


def test_a_replaced_image_is_unchecked_and_a_view_without_a_model_is_not(project, trained, stock, bring):
    stock(3, folder="rear", start=20)
    bring({trained.items.first().path: pictures.tiny(999, defective=True)})
    assert {scope: found.count for scope, found in unchecked.by_scope(project).items()} == {trained.pk: 1}


def test_a_scoring_that_fails_after_its_last_image_is_not_finished(
    project, trained, stock, run_jobs, monkeypatch, owner, signed_in
):
    stock(5, start=20)
    monkeypatch.setattr(RenderingsEngine, "after_scoring", lambda *_: 1 / 0)
    assert [job.state for job in run_jobs()] == ["failed"]
    assert not Item.objects.filter(prediction=None)
    assert "Finish checking" in signed_in(owner).get(PAGES[2]).text


def test_images_that_arrive_during_a_scoring_stay_pending(project, trained, stock, run_jobs, monkeypatch):
    def arrive(*_):
        stock(2, start=30)
        job_queue.cancel(job=project.jobs.get(state="queued"))

    stock(5, start=20)
    monkeypatch.setattr(RenderingsEngine, "ranking", arrive)
    assert [job.state for job in run_jobs()] == ["done"]
    assert (unchecked.of(project).count, trained.pending_scorings.count()) == (2, 1)


def test_images_that_are_set_aside_are_counted_but_not_offered(
    project, trained, stock, run_jobs, owner, signed_in
):
    bad, _ = stock(2, start=20)
    project.images.filter(pk=bad.image_id).update(set_aside=True)
    run_jobs()
    assert unchecked.of(project) == unchecked.Unchecked(1, set_aside=1)
    page = signed_in(owner).get(PAGES[1]).text
    assert ("1 not checked yet" in page, "set aside" in page, "Check it" in page) == (True, True, False)


def test_the_api_counts_and_checks_them_too(project, trained, stock, run_jobs, person, api):
    client, path = api(person("system", "client")), "/api/v1/projects/cars/unchecked/"
    stock(15, start=20)
    cancel_all(project)
    assert client.get(path).json() == {"count": 15, "set_aside": 0, "up_to_date": False, "under_way": False}
    started = client.post(path)
    assert (started.status_code, [job["kind"] for job in started.json()]) == (202, ["score"])
    assert (client.get(path).json()["under_way"], client.post(path).json()) == (True, [])
    run_jobs()
    assert client.get(path).json() == {"count": 0, "set_aside": 0, "up_to_date": True, "under_way": False}
