import threading

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F

from reviewapp.images import decoding
from reviewapp.images.models import Image
from reviewapp.jobs import job_queue
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Item
from reviewapp.renderings.worker.engine import RenderingsEngine
from reviewapp.review import queue, ranking, schedule
from reviewapp.review.models import Prediction, QueueEntry, Source
from tests import pictures
from tests.colour_learner import ColourModel


class Killed(BaseException):
    """Leaves the job's row as a dead worker would."""


@pytest.fixture
def trained(project, stock, learner, run_jobs, monkeypatch):
    stock(20, labelled=20)
    schedule.retrain(project=project)
    run_jobs()
    monkeypatch.setattr(RenderingsEngine, "batch", 4)


@pytest.fixture
def while_scoring(monkeypatch):
    """while_scoring(hook): the hook gets the keys of each batch before it is scored."""

    def install(hook):
        def score(model, renderings, progress, plain=ColourModel.score):
            hook({rendering.key for rendering in renderings})
            return plain(model, renderings, progress)

        monkeypatch.setattr(ColourModel, "score", score)

    return install


def on_another_worker():
    def work():
        try:
            Attempt(job_queue.claim(job_queue.waiting("quick"))).run()
        except Killed:
            Job.objects.filter(kind="assist").update(heartbeat_at=F("heartbeat_at") - 2 * job_queue.SILENCE)
        finally:
            connection.close()

    worker = threading.Thread(target=work)
    worker.start()
    worker.join()


def run_through_deaths(lane="quick"):
    deaths = 0
    while job := job_queue.claim(job_queue.waiting(lane)):
        try:
            Attempt(job).run()
        except Killed:
            deaths += 1
            Job.objects.update(heartbeat_at=F("heartbeat_at") - 2 * job_queue.SILENCE)
            job_queue.recover()
    return deaths


def test_two_workers_share_a_large_import_and_score_nothing_twice(trained, stock, run_jobs, while_scoring):
    batches = []

    def hook(keys):
        batches.append(keys)
        if len(batches) == 1:
            on_another_worker()

    while_scoring(hook)
    stock(14, start=20)
    run_jobs()
    shares = [job.result["scored"] for job in Job.objects.filter(kind__in=["score", "assist"]).order_by("pk")]
    assert shares == [4, 10]
    assert sum(map(len, batches)) == len(set().union(*batches)) == 14
    assert QueueEntry.objects.filter(position__lt=ranking.UNRANKED).count() == 14


def test_what_a_dead_assistant_held_is_scored_by_the_job_in_charge(trained, stock, run_jobs, while_scoring):
    batches = []

    def hook(keys):
        batches.append(keys)
        if len(batches) == 1:
            on_another_worker()
        elif len(batches) == 2:
            raise Killed

    while_scoring(hook)
    stock(10, start=20)
    assert {job.state for job in run_jobs()} == {"done"}
    assert Prediction.objects.count() == 30


def test_images_that_kill_the_worker_are_set_aside_and_the_rest_scored(
    project, trained, stock, while_scoring, reviewer
):
    bad = stock(7, start=20)[2:4]

    def hook(keys):
        if keys & {item.image.sha256 for item in bad}:
            raise Killed

    while_scoring(hook)
    assert run_through_deaths() == 2 + 2 * len(bad)
    job = Job.objects.get(kind="score")
    assert (job.state, set(Item.objects.filter(prediction=None))) == ("done", set(bad))
    assert f"{bad[0].path} is set aside" in job.result["lines"][0]
    stock(1, start=30)
    assert run_through_deaths() == 0
    offered = {held.item_id for held in queue.take(project=project, reviewer=reviewer, count=12)}
    assert offered >= {item.pk for item in bad}


def test_an_upload_goes_in_without_the_file_that_kills_the_worker(project, owner, api, run_jobs, monkeypatch):
    files = [SimpleUploadedFile(f"{n}.png", pictures.tiny(n)) for n in range(3)]

    def inspect(data, plain=decoding.inspect, **options):
        if data == pictures.tiny(1):
            raise Killed
        return plain(data, **options)

    monkeypatch.setattr(decoding, "inspect", inspect)
    api(owner).post("/api/v1/projects/cars/imports/", {"files": files}, format="multipart")
    assert run_through_deaths() == 4
    assert sorted(project.items.values_list("path", flat=True)) == ["0.png", "2.png"]
    assert "crashed the worker" in str(Job.objects.get(kind="import").result)


def test_an_image_is_not_blamed_for_deaths_that_are_not_its_own(trained, stock, while_scoring):
    kills = iter(range(3))

    def hook(keys):
        if next(kills, None) is not None:
            raise Killed

    while_scoring(hook)
    stock(3, start=20)
    assert run_through_deaths() == 3
    assert not Image.objects.filter(set_aside=True).exists()
    assert Prediction.objects.count() == 23


def test_a_job_that_dies_with_no_image_to_blame_fails(trained, stock, while_scoring):
    def hook(keys):
        if len(keys) > 1:
            raise Killed

    while_scoring(hook)
    stock(3, start=20)
    assert run_through_deaths() == job_queue.MAX_CRASHES
    assert Job.objects.get(kind="score").state == "failed"


def test_a_short_ranking_of_a_long_queue_moves_only_its_own_items(project, stock, reviewer, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_COPIED", 5)
    items = stock(12)
    for chosen in (items[:3], [items[7], items[1]]):
        order = ranking.Ranking([(item.pk, Source.ACQUISITION) for item in chosen], start=0)
        assert ranking.publish(scope=project.scopes.get(), ranking=order)
    ranked = QueueEntry.objects.filter(position__lt=ranking.UNRANKED)
    assert (project.scopes.get().generation, ranked.count()) == (0, 2)
    handed = [held.item_id for held in queue.take(project=project, reviewer=reviewer, count=12)]
    assert (handed[:2], len(handed)) == ([items[7].pk, items[1].pk], 12)


def test_a_worker_that_dies_on_every_image_sets_none_aside(trained, stock, while_scoring):
    def hook(keys):
        raise Killed

    while_scoring(hook)
    stock(8, start=20)
    run_through_deaths()
    assert not Image.objects.filter(set_aside=True).exists()
    assert "every image" in Job.objects.get(kind="score").error
