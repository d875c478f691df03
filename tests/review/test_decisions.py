import pytest
from django.db import DatabaseError, transaction

from reviewapp.review import schedule
from reviewapp.review.models import Decision
from tests import pictures

NEXT = "/api/v1/projects/cars/next/"


@pytest.fixture
def item(stock):
    return stock(1)[0]


@pytest.fixture
def send(item, api):
    """send(who, label or "undo", ...): the answer."""

    def post(who, label, **body):
        action = "undo" if label == "undo" else "decisions"
        answer = api(who).post(f"/api/v1/items/{item.pk}/{action}/", {"label": label, **body})
        item.refresh_from_db()
        return answer

    return post


def test_a_decision_says_who_how_long_and_how_the_item_was_chosen(item, reviewer, api, send):
    chosen_by = api(reviewer).post(NEXT).json()["chosen_by"]
    assert send(reviewer, "defective", note="mirror", duration_ms=900).status_code == 201
    (stored,) = api(reviewer).get(f"/api/v1/items/{item.pk}/decisions/").json()
    expected = {"reviewer": "reviewer", "note": "mirror", "duration_ms": 900, "chosen_by": chosen_by}
    assert expected.items() <= stored.items()
    assert item.label == "defective"


def test_an_unknown_label_is_refused_with_the_known_ones(reviewer, send):
    answer = send(reviewer, "banana")
    assert (answer.status_code, Decision.objects.count()) == (400, 0)
    assert "ok, defective, ambiguous" in answer.json()["detail"]


def test_the_database_refuses_to_change_a_decision(reviewer, send):
    send(reviewer, "ok")
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        Decision.objects.update(label="defective")


def test_only_an_admin_overrules_or_undoes_anothers_label(item, reviewer, teammate, owner, send):
    send(reviewer, "ok")
    assert [send(teammate, label).status_code for label in ("defective", "undo")] == [403, 403]
    assert (send(owner, "defective").status_code, item.label) == (201, "defective")
    assert send(reviewer, "ok").status_code == 403
    send(owner, "undo")
    assert (item.label, item.decision.reviewer) == ("ok", reviewer)


def test_undo_walks_back_through_the_labels_as_new_rows(item, reviewer, send):
    seen = [send(reviewer, label) and item.label for label in ("ok", "defective", "undo", "undo")]
    assert seen == ["ok", "defective", "ok", ""]
    assert send(reviewer, "undo").status_code == 409
    assert Decision.objects.count() == 4


@pytest.mark.parametrize("label", ["ok", "skip"])
def test_an_undone_item_comes_back_first_and_to_the_same_person(
    item, stock, reviewer, teammate, api, send, label
):
    stock(3, start=5)
    send(reviewer, label)
    assert api(reviewer).post(NEXT).json()["id"] != item.pk
    send(reviewer, "undo")
    assert api(teammate).post(NEXT).json()["id"] != item.pk
    assert api(reviewer).post(NEXT).json()["id"] == item.pk


def test_an_admin_who_takes_back_a_skip_does_not_erase_the_label_given_since(item, owner, reviewer, send):
    send(owner, "skip")
    send(reviewer, "defective")
    assert send(owner, "undo").status_code == 409
    assert item.label == "defective"


def test_a_submission_sent_again_is_stored_once_even_after_its_undo(item, reviewer, send):
    first = send(reviewer, "ok", key="a").json()
    undone = send(reviewer, "undo", key="b").json()
    assert send(reviewer, "ok", key="a").json() == first
    assert send(reviewer, "undo", key="b").json() == undone
    assert (item.label, Decision.objects.count()) == ("", 2)


@pytest.mark.parametrize("other", ["defective", "skip", "undo"])
def test_a_key_used_for_something_else_is_refused(item, reviewer, send, other):
    send(reviewer, "ok", key="a")
    assert (send(reviewer, other, key="a").status_code, item.label) == (409, "ok")


def test_a_label_sent_again_without_a_key_is_stored_once(reviewer, send):
    assert send(reviewer, "ok").json() == send(reviewer, "ok").json()


def test_a_label_stays_with_the_image_that_was_seen(item, bring, reviewer, api, send):
    api(reviewer).post(NEXT)
    bring({item.path: pictures.tiny(99)})
    assert send(reviewer, "defective").json()["revision"] == 1
    assert (item.revision, item.label) == (2, "")
    assert api(reviewer).post(NEXT).json()["revision"] == 2
    assert send(reviewer, "ok", revision=3).status_code == 400


def test_relabelling_many_leaves_what_is_anothers_or_newer(stock, bring, reviewer, teammate, api, signed_in):
    items = stock(3)
    api(teammate).post(f"/api/v1/items/{items[0].pk}/decisions/", {"label": "ok"})
    bring({items[1].path: pictures.tiny(99)})
    ticked = {"items": [f"{item.pk}:1" for item in items], "label": "defective"}
    page = signed_in(reviewer).post("/projects/cars/renderings/gallery/relabel/", ticked, follow=True).text
    assert [item.refresh_from_db() or item.label for item in items] == ["ok", "", "defective"]
    assert items[0].path in page
    assert items[1].path in page


def test_a_skip_and_an_undo_do_not_give_the_models_opinion_away(
    project, stock, reviewer, api, learner, run_jobs
):
    item = stock(30, labelled=29)[-1]
    schedule.retrain(project=project)
    run_jobs()
    client, address = api(reviewer), f"/api/v1/items/{item.pk}"
    skipped, labelled = (client.post(f"{address}/decisions/", {"label": label}) for label in ("skip", "ok"))
    undone = client.post(f"{address}/undo/")
    assert labelled.json()["model_said"]["version"] == 1
    assert (skipped.json()["model_said"], undone.json()["model_said"]) == (None, None)
