from datetime import timedelta

import pytest
from django.utils import timezone

from reviewapp.projects.models import Scope, Split
from reviewapp.review import decisions, queue, ranking, schedule
from reviewapp.review.models import QueueEntry, Source
from tests import pictures

NEXT, QUEUE = "/api/v1/projects/cars/next/", "/api/v1/projects/cars/queue/"


def rank(items):
    order = ranking.Ranking([(item.pk, Source.ACQUISITION) for item in items], start=0)
    assert ranking.publish(scope=Scope.objects.get(pk=items[0].scope_id), ranking=order)


@pytest.fixture
def take(project):
    return lambda who, count=1: [
        held.item_id for held in queue.take(project=project, reviewer=who, count=count)
    ]


def test_people_get_different_items_in_rank_order_and_keep_their_own(stock, reviewer, teammate, take):
    a, b, c, d = stock(4)
    rank([c, a, d, b])
    assert take(reviewer) == [c.pk]
    assert take(teammate, 2) == [a.pk, d.pk]
    assert take(reviewer, 3) == [c.pk, b.pk]


def test_the_last_item_is_said_to_be_with_someone_and_comes_back(
    stock, reviewer, teammate, take, api, time_machine
):
    (item,) = stock(1)
    take(teammate)
    state = api(reviewer).post(QUEUE).json()
    assert (state["items"], state["with_others"], state["labelled"]) == ([], 1, 0)
    time_machine.move_to(timezone.now() + queue.LEASE + timedelta(seconds=1))
    assert take(reviewer) == [item.pk]
    assert take(teammate) == []


def test_asking_again_extends_the_lease(stock, reviewer, teammate, take, time_machine):
    stock(1)
    for _ in range(3):
        assert take(reviewer)
        time_machine.move_to(timezone.now() + queue.LEASE * 0.75)
        assert not take(teammate)


def test_a_new_ranking_keeps_leases_and_catches_up_with_what_it_missed(stock, reviewer, teammate, take):
    held, labelled, skipped, open_ = items = stock(4)
    rank(items)
    take(teammate)
    decisions.record(item=labelled, reviewer=reviewer, label="ok")
    decisions.record(item=skipped, reviewer=reviewer, label="skip")
    (newcomer,) = stock(1, start=9)
    rank(items)
    assert take(reviewer, 9) == [open_.pk, newcomer.pk, skipped.pk]
    assert take(teammate, 9) == [held.pk]
    assert QueueEntry.objects.count() == 4


def test_a_ranking_that_is_abandoned_changes_nothing(stock, reviewer, take):
    a, b = stock(2)
    rank([a, b])
    other = ranking.Ranking([(b.pk, Source.ACQUISITION), (a.pk, Source.ACQUISITION)], start=0)
    with pytest.raises(ZeroDivisionError):
        ranking.publish(scope=a.scope, ranking=other, confirm=lambda: 1 / 0)
    assert take(reviewer, 2) == [a.pk, b.pk]


def test_views_take_turns_in_runs(stock, reviewer, take):
    side, rear = stock(12), stock(12, folder="rear", start=20)
    rank(side)
    rank(rear)
    first, second = sorted([side, rear], key=lambda items: items[0].scope_id)
    assert take(reviewer, 24) == [item.pk for item in first[:10] + second[:10] + first[10:] + second[10:]]


def test_a_view_can_be_chosen_and_a_wrong_one_is_not_an_empty_queue(stock, reviewer, api):
    stock(3)
    stock(1, folder="rear", start=9)
    client = api(reviewer)
    assert client.post(NEXT, {"view": "side"}).json()["view"] == "side"
    card = client.post(NEXT, {"view": "rear"}).json()
    assert client.get(card["image_url"]).status_code == 200
    client.post(f"/api/v1/items/{card['id']}/decisions/", {"label": "ok"})
    assert client.post(NEXT, {"view": "rear"}).status_code == 204
    assert "no view “roof”" in client.post(NEXT, {"view": "roof"}).json()["detail"]
    assert "no car model “van”" in client.post(NEXT, {"model": "van"}).json()["detail"]


def test_a_replaced_image_is_asked_about_again(stock, bring, reviewer, take):
    (item,) = stock(1, labelled=1)
    assert take(reviewer) == []
    bring({item.path: pictures.tiny(99)})
    assert take(reviewer) == [item.pk]


def test_held_out_items_come_without_the_models_opinion(project, stock, learner, run_jobs, owner, api):
    items, client = stock(50, labelled=16), api(owner)
    schedule.retrain(project=project)
    run_jobs()
    spot_checks = client.post(QUEUE, {"audit_only": True, "count": 12}).json()["items"]
    held_out = [item for item in items if item.split == Split.HELD_OUT]
    assert {card["id"] for card in spot_checks} == {item.pk for item in held_out if not item.label}
    assert {card["p_defective"] for card in spot_checks} == {None}

    unlabelled_again = next(item for item in held_out if item.label)
    client.post(f"/api/v1/items/{unlabelled_again.pk}/undo/")
    card = client.post(NEXT).json()
    assert (card["id"], card["chosen_by"], card["p_defective"]) == (unlabelled_again.pk, "audit", None)


def test_a_leased_item_reads_the_same_as_that_item_alone(project, stock, learner, run_jobs, api, reviewer):
    stock(30, labelled=16)
    client = api(reviewer)
    for scored in (False, True):
        cards = client.post("/api/v1/projects/cars/queue/", {"count": 6}).json()["items"]
        card = next(card for card in cards if card.pop("chosen_by") != "audit")
        assert (card.pop("notes"), card.pop("scored_by") is not None) == ([], scored)
        assert card == client.get(f"/api/v1/items/{card['id']}/").json()
        assert (card["version"] == 1) == scored
        schedule.retrain(project=project)
        run_jobs()
