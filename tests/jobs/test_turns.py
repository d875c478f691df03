"""The order of waiting jobs, and which running job makes room."""

import time
from datetime import timedelta
from itertools import count

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from reviewapp.jobs import attempts, job_queue, turns
from reviewapp.jobs.models import Job
from reviewapp.jobs.registry import Priority
from reviewapp.projects.models import Project
from reviewapp.review import schedule
from tests import pictures

MINUTE = timedelta(minutes=1)
subjects = count()


@pytest.fixture
def other(db):
    return Project.objects.create(slug="other", name="Other", kind="vehicles")


def ask(project, kind="verify", **options):
    job = job_queue.request(project=project, kind=kind, subject=str(next(subjects)), **options)
    Job.objects.filter(pk=job.pk).update(created_at=F("created_at") - MINUTE)
    return job


def take(lane="verify"):
    return job_queue.claim(job_queue.waiting(lane))


def order(lane="verify"):
    return list(iter(lambda: take(lane), None))


def test_projects_take_turns(project, other):
    burst = [ask(project) for _ in range(4)]
    assert take() == burst[0]
    late = [ask(other), ask(other)]
    assert order() == [late[0], burst[1], late[1], burst[2], burst[3]]


def test_drivers_go_before_everyone_and_held_requests_before_their_own_project(project, other):
    plain, awaited = ask(project), [ask(project, priority=Priority.AWAITED) for _ in range(2)]
    foreign, drivers = ask(other), [ask(project, priority=Priority.FIRST) for _ in range(2)]
    assert order() == [*drivers, foreign, *awaited, plain]


def test_claiming_reads_a_few_rows_however_many_wait(project, other):
    def add(state):
        Job.objects.bulk_create(
            Job(project=project, kind="verify", subject=-n, state=state) for n in range(500)
        )

    # The planner has not heard of the burst.
    add("done")
    connection.cursor().execute("ANALYZE training_job")
    add("queued")
    ask(other)
    with CaptureQueriesContext(connection) as claiming:
        take()

    def read(step):
        rows = step["Actual Rows"] + step.get("Rows Removed by Filter", 0)
        return max([rows * step["Actual Loops"], *map(read, step.get("Plans", []))])

    with connection.cursor() as cursor:
        for query in (each["sql"] for each in claiming if each["sql"].startswith("SELECT")):
            cursor.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
            assert read(cursor.fetchone()[0][0]["Plan"]) < 10, query


def gives_way(job, running_for=MINUTE):
    return turns.must_give_way(job, running_for, job_queue.waiting("long"))


def test_of_two_long_jobs_only_the_newer_gives_way_and_only_after_its_turn(project, other):
    ask(project, "train")
    older, short = take("long"), ask(other, "train")
    assert not gives_way(older), "a spare worker is on its way"
    newer = take("long")
    assert newer == short
    assert not gives_way(newer)
    ask(project, "survey")
    assert (gives_way(older), gives_way(newer), gives_way(newer, turns.TURN / 2)) == (False, True, False)


@pytest.mark.parametrize(
    ("worked", "running_for", "expected"), [(20, 60, True), (40, 60, False), (130, 900, False)]
)
def test_nothing_gives_way_to_a_job_that_is_about_as_long(project, worked, running_for, expected):
    for _ in range(3):
        waiting = ask(project, "train")
    _, newer = take("long"), take("long")
    Job.objects.filter(pk=waiting.pk).update(worked=timedelta(seconds=worked))
    assert gives_way(newer, timedelta(seconds=running_for)) is expected


def test_a_long_job_lets_a_short_one_pass_and_then_finishes(project, other, run_jobs, monkeypatch):
    def train(attempt):
        for _ in range(3000 if attempt.job == long and not attempt.job.worked else 0):
            attempt.progress("Learning", 0, 1)
            time.sleep(0.01)
        return {}

    monkeypatch.setattr("reviewapp.training.pipeline.train", train)
    monkeypatch.setattr(turns, "TURN", timedelta(0))
    monkeypatch.setattr(attempts, "BEAT_SECONDS", 0.02)
    ask(other, "train")
    take("long")
    long, short = ask(project, "train"), ask(project, "train")
    assert [(job, job.state) for job in run_jobs()] == [(long, "queued"), (short, "done"), (long, "done")]
    assert Job.objects.get(pk=long.pk).crash_count == 0


@pytest.mark.parametrize(("labelled", "beside"), [(0, ["survey"]), (16, [])])
def test_first_images_wait_only_for_a_training_that_does_their_work(project, stock, labelled, beside):
    stock(20, labelled=labelled)
    schedule.retrain(project=project)
    assert [job.kind for job in order("long")] == ["train", *beside]


def test_a_projects_imports_keep_their_order_so_that_a_correction_is_not_overwritten(project, owner, api):
    def send(content):
        sent = {"files": SimpleUploadedFile("a.png", content)}
        return api(owner).post("/api/v1/projects/cars/imports/", sent, format="multipart").json()["id"]

    first, corrected = send(pictures.tiny(0)), send(pictures.tiny(1))
    assert [job.pk for job in order("quick")] == [first]
    Job.objects.filter(state="running").update(state="done")
    assert take("quick").pk == corrected
