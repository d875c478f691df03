import threading
import time
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db.models import F

from ml.weights import Unavailable
from reviewapp.jobs import attempts, job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.review import decisions, schedule
from reviewapp.training import unchecked
from reviewapp.training.engine import Engine
from reviewapp.training.models import ModelVersion

MODELS = "/projects/cars/models/"


@pytest.fixture
def job(project, stock, learner, run_jobs):
    stock(20, labelled=16)
    run_jobs()
    return schedule.retrain(project=project)


def keep_working(progress, until=lambda: False):
    """Report progress until the attempt is stopped, or the condition holds."""
    for _ in range(3000):
        progress("Learning", 3, 10)
        if until():
            return
        time.sleep(0.01)
    pytest.fail("The job was left running.")


def fall_silent():
    Job.objects.update(heartbeat_at=F("heartbeat_at") - job_queue.SILENCE - timedelta(seconds=1))


def test_pressing_retrain_while_training_waits_or_runs_makes_no_second_job(project, owner, api, signed_in):
    first = api(owner).post("/api/v1/projects/cars/train/").json()
    signed_in(owner).post(f"{MODELS}retrain/")
    job_queue.claim(job_queue.waiting("long"))
    assert api(owner).post("/api/v1/projects/cars/train/").json()["id"] == first["id"]
    assert project.jobs.count() == 1


def test_training_starts_by_itself_after_every_n_labels(project, stock, reviewer, learner, run_jobs):
    items, started = stock(7), []
    project.retrain_every = 3
    project.save()
    decisions.record(item=items[0], reviewer=reviewer, label="skip")
    for item in items:
        project.refresh_from_db()
        decisions.record(item=item, reviewer=reviewer, label="ok")
        started.append([job.state for job in run_jobs("train")])
    assert started == [[], [], ["done"], [], [], ["done"], []]


@pytest.mark.parametrize("end", ["cancelled", "failed"])
def test_training_that_does_not_complete_uses_up_no_labels(job, learner, run_jobs, owner, signed_in, end):
    def meanwhile(progress):
        if end == "failed":
            raise ValueError("Odd pixels.")
        job_queue.cancel(job=job)
        keep_working(progress)

    learner.meanwhile = meanwhile
    assert [ran.state for ran in run_jobs()] == [end]
    assert "16 new labels" in signed_in(owner).get(MODELS).text
    del learner.meanwhile
    schedule.retrain(project=job.project)
    run_jobs()
    assert "0 new labels" in signed_in(owner).get(MODELS).text


@pytest.mark.parametrize("end", ["cancelled", "failed"])
def test_after_such_a_training_the_next_waits_for_as_many_labels_again(
    job, stock, reviewer, learner, run_jobs, end
):
    project, started = job.project, []
    run_jobs()
    Project.objects.update(retrain_every=3)
    learner.meanwhile = lambda _: 1 / 0
    for item in stock(7, start=20):
        project.refresh_from_db()
        decisions.record(item=item, reviewer=reviewer, label="ok")
        waiting = list(project.jobs.filter(kind="train", state="queued"))
        started.append(len(waiting))
        if waiting and end == "cancelled":
            job_queue.cancel(job=waiting[0])
        run_jobs("train")
    assert started == [0, 0, 1, 0, 0, 1, 0]
    assert (schedule.new_labels(project, at_most=100), schedule.labels_to_go(project)) == (7, 2)


def test_a_version_whose_training_is_cancelled_too_late_still_gets_its_inbox(job, run_jobs, monkeypatch):
    def cancel_once_stored(engine, attempt):
        if ModelVersion.objects.exists():
            job_queue.cancel(job=job)
        return 0

    monkeypatch.setattr(Engine, "catch_up", cancel_once_stored)
    ran = [(each.kind, each.state) for each in run_jobs()]
    assert ran == [("train", "cancelled"), ("score", "done")]
    assert job.project.scopes.get().piles.exists()
    assert unchecked.of(job.project).up_to_date


@pytest.mark.parametrize("retrain_every", [0, 2])
def test_with_one_class_retrain_says_what_is_missing(project, stock, bring, owner, signed_in, retrain_every):
    project.retrain_every = retrain_every
    bring({}, labels="file,label\n" + "".join(f"{item.path},ok\n" for item in stock(10)))
    assert "needs 3 more defective" in signed_in(owner).get(MODELS).text
    with pytest.raises(CommandError, match="needs 3 more defective"):
        call_command("train", "cars")


def test_during_a_long_job_people_label_and_see_its_progress(job, learner, run_jobs, owner, signed_in):
    browser, seen = signed_in(owner), []

    def meanwhile(progress):
        keep_working(progress, until=lambda: Job.objects.get(pk=job.pk).done == 3)
        card = browser.post("/api/v1/projects/cars/next/").json()
        seen.append(browser.post(f"/api/v1/items/{card['id']}/decisions/", {"label": "ok"}).status_code)
        seen.append("Learning, 3 of 10" in browser.get(MODELS).text)

    learner.meanwhile = meanwhile
    assert [ran.state for ran in run_jobs()] == ["done"]
    assert seen == [201, True]


def test_cancel_stops_running_training(job, learner, run_jobs, owner, api):
    def meanwhile(progress):
        api(owner).post(f"/api/v1/projects/cars/jobs/{job.pk}/cancel/")
        keep_working(progress)

    learner.meanwhile = meanwhile
    assert [ran.state for ran in run_jobs()] == ["cancelled"]
    assert not ModelVersion.objects.exists()


@pytest.mark.parametrize("error", [Unavailable("No weights here."), MemoryError("Out of memory.")])
def test_a_failure_shows_its_reason_and_retrain_works_again(job, learner, run_jobs, owner, signed_in, error):
    def fail(progress):
        raise error

    learner.meanwhile = fail
    assert [ran.state for ran in run_jobs()] == ["failed"]
    assert str(error) in signed_in(owner).get(MODELS).text
    del learner.meanwhile
    schedule.retrain(project=job.project)
    assert [ran.state for ran in run_jobs()] == ["done"]


def test_a_dead_workers_job_is_taken_over_and_its_old_attempt_cannot_write(job, run_jobs):
    old = job_queue.claim(job_queue.waiting("long"))
    job_queue.recover()
    assert run_jobs() == []
    fall_silent()
    job_queue.recover()
    new = job_queue.claim(job_queue.waiting("long"))
    attempts.Attempt(old).run()
    assert not ModelVersion.objects.exists()
    assert Job.objects.get(pk=job.pk).token == new.token
    attempts.Attempt(new).run()
    assert (Job.objects.get(pk=job.pk).state, ModelVersion.objects.count()) == ("done", 1)


def test_a_job_that_keeps_killing_its_worker_is_given_up(job):
    for _ in range(job_queue.MAX_CRASHES):
        assert job_queue.claim(job_queue.waiting("long")) == job
        fall_silent()
        job_queue.recover()
    job.refresh_from_db()
    assert job.state == "failed"
    assert "died 3 times" in job.error


def test_a_worker_that_is_asked_to_stop_hands_its_job_back(job, learner, monkeypatch):
    monkeypatch.setattr(attempts, "stopping", threading.Event())
    learner.meanwhile = lambda progress: (attempts.stopping.set(), keep_working(progress))
    attempts.Attempt(job_queue.claim(job_queue.waiting("long"))).run()
    assert Job.objects.values_list("state", "crash_count").get(pk=job.pk) == ("queued", 0)


def test_choosing_first_images_gives_way_to_training(project, stock, learner, run_jobs):
    def meanwhile(progress):
        del learner.meanwhile
        schedule.retrain(project=project)
        keep_working(progress)

    stock(20, labelled=16)
    learner.meanwhile = meanwhile
    ran = [(job.kind, job.state) for job in run_jobs()]
    assert ran == [("survey", "queued"), ("train", "done"), ("survey", "done")]


def test_training_whose_project_is_deleted_says_so_and_leaves_no_files(job, learner, caplog):
    folder = job.project.folder
    learner.meanwhile = lambda _: lifecycle.delete(project=Project.objects.get())
    with pytest.raises(CommandError, match="has been deleted"):
        call_command("train", "cars")
    assert not default_storage.exists(folder)
    assert "Traceback" not in caplog.text
