import pytest

from reviewapp.claims.worker import look_ahead
from reviewapp.jobs import job_queue
from reviewapp.review import queue
from reviewapp.review.models import Lease, QueueEntry
from tests.claims import painted


@pytest.fixture
def order(project, bring, monkeypatch):
    """The queue's item ids. Each claim has two photos."""
    monkeypatch.setattr(look_ahead, "_held", {})
    monkeypatch.setattr(look_ahead, "_requested", {})
    bring({f"claim{n % 5}/{n}.png": painted.photo(n) for n in range(10)})
    ids = [item.pk for item in sorted(project.items.all(), key=lambda item: item.path[-5:])]
    for position, item in enumerate(ids):
        QueueEntry.objects.filter(item=item).update(position=position)
    return ids


def prepared():
    look_ahead.request_due()
    jobs = iter(lambda: job_queue.claim(job_queue.waiting("prepare")), None)
    return [job.arguments["item"] for job in jobs]


def test_nothing_is_prepared_while_nobody_reviews(order):
    assert prepared() == []


@pytest.mark.parametrize("count", [1, 6])
def test_the_next_photos_are_prepared_once_and_then_the_claims_others(project, reviewer, order, count):
    queue.take(project=project, reviewer=reviewer, count=count)
    assert prepared() == [*order[:3], order[5]]
    project.jobs.update(state="done")
    assert prepared() == []


def test_photos_that_the_reviewer_has_passed_are_not_prepared(project, reviewer, order, review):
    queue.take(project=project, reviewer=reviewer, count=4)
    look_ahead.request_due()
    review(project.items.get(pk=order[0]))
    assert prepared() == [*order[1:4], order[6]]


def test_nothing_is_left_to_do_when_the_reviewer_has_gone(project, reviewer, order):
    queue.take(project=project, reviewer=reviewer)
    look_ahead.request_due()
    Lease.objects.all().delete()
    assert prepared() == []
