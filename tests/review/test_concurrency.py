"""Real threads on real connections."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from reviewapp.base.refusals import NotAllowed
from reviewapp.projects import label_counts
from reviewapp.projects.models import Item, Role
from reviewapp.review import decisions, queue, ranking, schedule
from reviewapp.review.models import Decision, QueueEntry, Source

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def eight(person):
    return [person(f"reviewer{n}", Role.QA) for n in range(8)]


def at_once(work, arguments):
    ready = threading.Barrier(len(arguments))

    def run(argument):
        try:
            connection.ensure_connection()
            ready.wait()
            return work(argument)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(arguments)) as threads:
        return list(threads.map(run, arguments))


def publish(scope, ids, **options):
    order = ranking.Ranking([(pk, Source.ACQUISITION) for pk in ids], start=0)
    return ranking.publish(scope=scope, ranking=order, **options)


def test_eight_people_at_once_get_the_best_eight_items(project, stock, eight):
    ids = [item.pk for item in reversed(stock(30))]
    publish(project.scopes.get(), ids)
    taken = at_once(lambda who: queue.take(project=project, reviewer=who)[0].item_id, eight)
    assert sorted(taken) == sorted(ids[:8])


def test_while_rankings_switch_the_queue_is_never_empty_and_hands_nothing_out_twice(project, stock, eight):
    items = {item.pk: item for item in stock(170)}
    scope, finished, chance = project.scopes.get(), [], random.Random(0)

    def review(who):
        handed = []
        try:
            for _ in range(20):
                (held,) = queue.take(project=project, reviewer=who)
                handed.append(held.item_id)
                decisions.record(item=items[held.item_id], reviewer=who, label="ok")
        finally:
            finished.append(who)
        return handed

    def rerank():
        while len(finished) < len(eight):
            assert publish(scope, chance.sample(list(items), len(items)))
        return []

    handed = at_once(lambda who: review(who) if who else rerank(), [*eight, None, None])
    assert set(Counter(pk for ids in handed for pk in ids).values()) == {1}
    assert Decision.objects.count() == label_counts.total(project)["ok"] == 160
    left = {held.item_id for held in queue.take(project=project, reviewer=eight[0], count=50)}
    assert left == set(Item.objects.filter(label="").values_list("pk", flat=True))
    assert len(left) == 10


@pytest.mark.parametrize("action", ["skip", "undo"])
def test_a_skip_or_undo_at_the_moment_of_a_switch_holds_afterwards(project, stock, reviewer, action):
    first, second = stock(2)
    if action == "undo":
        decisions.record(item=first, reviewer=reviewer, label="ok")

    def act(_):
        if action == "undo":
            return decisions.undo(item=first, reviewer=reviewer)
        return decisions.record(item=first, reviewer=reviewer, label="skip")

    meanwhile = threading.Thread(target=at_once, args=[act, [None]])

    def just_before_commit():
        meanwhile.start()
        meanwhile.join(0.5)

    publish(project.scopes.get(), [first.pk, second.pk], confirm=just_before_commit)
    meanwhile.join()
    order = list(QueueEntry.objects.order_by("position").values_list("item_id", flat=True))
    assert order == ([first.pk, second.pk] if action == "undo" else [second.pk, first.pk])


def test_of_eight_labels_for_one_item_one_stands_and_the_rest_are_told(project, stock, eight):
    (item,) = stock(1)

    def label(who):
        try:
            return bool(decisions.record(item=item, reviewer=who, label="ok"))
        except NotAllowed:
            return False

    assert sum(at_once(label, eight)) == Decision.objects.count() == 1
    assert label_counts.total(project) == {"ok": 1}


def test_one_submission_sent_many_times_at_once_is_stored_once(stock, reviewer):
    (item,) = stock(1)
    stored = at_once(
        lambda _: decisions.record(item=item, reviewer=reviewer, label="skip", key="k"), range(6)
    )
    assert {decision.pk for decision in stored} == {Decision.objects.get().pk}


def test_presses_of_retrain_at_once_make_one_job(project):
    assert len(set(at_once(lambda _: schedule.retrain(project=project).pk, range(6)))) == 1


def test_the_same_import_twice_at_once_doubles_nothing(project, stock):
    at_once(lambda _: stock(30, labelled=10), range(2))
    assert (Item.objects.count(), Decision.objects.count(), QueueEntry.objects.count()) == (30, 10, 20)
    assert label_counts.total(project) == {"": 20, "ok": 6, "defective": 4}
