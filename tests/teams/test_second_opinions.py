import random
from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reviewapp.review import bulk, decisions, queue, second_reviews
from reviewapp.review.models import Prediction
from reviewapp.training.models import ModelVersion
from tests import pictures


def label(item):
    item.refresh_from_db()
    return item.label


def test_it_looks_like_a_first_opinion_and_changes_nothing(stock, desks):
    (first, second, admin), (item,) = desks, stock(1)
    card = first.take()
    answer = first.decide(item, "ok", note="Flawless")
    assert first.take() == []
    assert second.take() == card
    assert second.get(f"/api/v1/items/{item.pk}/decisions/").json() == []
    assert second.get(f"/api/v1/items/{item.pk}/").json()["label"] is None
    assert admin.get(f"/api/v1/items/{item.pk}/").json()["label"] == "ok"
    opinion = second.decide(item, "defective")
    assert opinion.keys() == answer.keys()
    assert opinion["id"] > answer["id"]
    assert (label(item), item.decisions.count(), second.take(), admin.take()) == ("ok", 1, [], [])
    assert len(second.get(f"/api/v1/items/{item.pk}/decisions/").json()) == 1


def test_a_share_is_drawn_and_mixed_in_at_its_rate(project, stock, reviewer, teammate):
    random.seed(0)
    second_reviews.set_share(project=project, share=30)
    for item in stock(90)[:50]:
        decisions.record(item=item, reviewer=reviewer, label="ok")
    drawn = set(project.second_reviews.values_list("item", flat=True))
    assert 9 <= len(drawn) <= 21
    handed = [held.item_id for held in queue.take(project=project, reviewer=teammate, count=70)]
    assert 2 <= len(drawn.intersection(handed[:20])) <= 10
    assert len(handed) == 40 + len(drawn)


def test_the_loop_runs_no_more_statements_without_a_share_and_two_with_one(project, stock, reviewer):
    items = {item.pk: item for item in stock(12)}

    def statements():
        with CaptureQueriesContext(connection) as run:
            (held,) = queue.take(project=project, reviewer=reviewer)
            decisions.record(item=items[held.item_id], reviewer=reviewer, label="ok")
        return [query["sql"] for query in run if "SAVEPOINT" not in query["sql"]]

    assert len(statements()) == 11
    second_reviews.set_share(project=project, share=100)
    random.seed(0)
    assert max(len(statements()) for _ in range(10)) == 13


def test_a_label_that_was_not_given_one_by_one_is_not_drawn(project, stock, desks, reviewer):
    imported, ticked = stock(2, labelled=1)
    bulk.record_many(
        project=project, reviewer=reviewer, revisions={ticked.pk: 1}, label="ok", source="chosen"
    )
    desks[2].decide(imported, "ambiguous")
    assert not project.second_reviews.exists()


def test_it_keeps_to_the_selection_and_stops_with_the_share(project, item, desks):
    second = desks[1]
    assert second.held(view="rear") == second.held(audit_only=True) == []
    second_reviews.set_share(project=project, share=0)
    assert second.held() == []


def test_a_model_that_may_have_learnt_the_first_label_gives_no_hint(project, item, desks):
    blank = {"settings": {}, "seed": 0, "thresholds": {}, "label_count": 1, "metrics": {}}
    version = ModelVersion.objects.create(scope=item.scope, number=1, **blank)
    guess = {"score": 0, "uncertainty": 0, "margin": 1, "unfamiliar": False, "details": {"nearest_ok": ""}}
    Prediction.objects.create(
        item=item, revision=1, version=version, project=project, scope=item.scope, label="ok", **guess
    )
    project.second_reviews.update(source="acquisition")
    (card,) = desks[1].take()
    assert (card["chosen_by"], card["prediction"]) == ("audit", None)


def test_a_skipped_one_is_left_to_others_unless_the_skip_is_undone(item, desks):
    _, second, admin = desks
    second.second(item, "skip")
    assert second.held() == []
    second.undo(item)
    assert (admin.held(), second.held()) == ([], [item.pk])
    second.decide(item, "skip")
    assert (admin.held(), label(item)) == ([item.pk], "ok")


def test_it_can_be_sent_again_undone_and_changed(item, desks):
    _, second, admin = desks
    given = second.second(item, "defective", key="a")
    assert second.decide(item, "defective", key="a") == second.decide(item, "defective") == given
    second.decide(item, "ok", key="a", status=409)
    assert second.undo(item, key="b") == second.undo(item, key="b")
    second.undo(item, status=409)
    assert (admin.disputes(), label(item)) == ([], "ok")
    second.second(item, "ambiguous")
    assert [dispute["second"]["label"] for dispute in admin.disputes()] == ["ambiguous"]
    second.decide(item, "ok")
    assert admin.disputes() == []


def test_an_admin_overrules_only_on_purpose_however_late_they_answer(item, desks, time_machine):
    _, second, admin = desks
    assert (admin.held(), second.held()) == ([item.pk], [])
    admin.undo(item, status=409)
    time_machine.move_to(timezone.now() + queue.LEASE + timedelta(seconds=1))
    second.second(item, "ok")
    admin.decide(item, "defective")
    assert (label(item), admin.disputes()) == ("ok", [])
    admin.decide(item, "defective", overrule=True)
    assert label(item) == "defective"
    admin.undo(item)
    assert label(item) == "ok"


def test_a_replaced_image_ends_its_draw_and_takes_no_late_opinion_for_a_label(item, desks, bring):
    _, second, admin = desks
    second.take()
    bring({item.path: pictures.tiny(7)})
    assert second.decide(item, "defective")["revision"] == 1
    assert (label(item), admin.disputes()) == ("", [])
    second.second(item, "ambiguous")
    assert label(item) == "ambiguous"
    bring({item.path: pictures.tiny(8)})
    assert admin.figures()["waiting"] == 0


def test_it_is_compared_with_whatever_the_first_reviewer_ends_up_saying(item, desks):
    first, second, admin = desks
    second.take()
    first.undo(item)
    second.decide(item, "defective")
    assert (label(item), admin.disputes(), first.held()) == ("", [], [item.pk])
    first.decide(item, "ok")
    assert len(admin.disputes()) == 1
    first.decide(item, "defective")
    assert (admin.disputes(), admin.figures()["team"]["agreement"]["pairs"]) == ([], 1)


def test_nobody_is_compared_with_themselves(item, desks, time_machine):
    first, second, admin = desks
    second.second(item, "ok")
    first.undo(item)
    time_machine.move_to(timezone.now() + queue.LEASE + timedelta(seconds=1))
    second.second(item, "defective")
    assert (label(item), admin.disputes()) == ("defective", [])
    assert (first.held(), second.held(), admin.held()) == ([], [], [item.pk])
