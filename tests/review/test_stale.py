"""Nobody replaces a label that they have not seen."""

import pytest

from reviewapp.base.refusals import Stale
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.review import bulk, decisions
from reviewapp.review.models import Decision, Source


@pytest.fixture
def item(stock):
    return stock(1)[0]


@pytest.fixture
def admin(owner, api):
    return api(owner)


def etag_of(item, client):
    return client.get(f"/api/v1/items/{item.pk}/").json()["etag"]


def decide(client, item, label, **body):
    answer = client.post(f"/api/v1/items/{item.pk}/decisions/", {"label": label, **body})
    item.refresh_from_db()
    return answer


def test_an_admin_is_told_of_the_label_given_since_and_can_then_overrule_it(item, admin, reviewer):
    seen = etag_of(item, admin)
    decisions.record(item=item, reviewer=reviewer, label="defective", note="no mirror")
    asked = decide(admin, item, "ok", etag=seen, overrule=True)
    assert (asked.status_code, item.label) == (409, "defective")
    assert asked.json()["detail"].startswith(f"reviewer has labelled {item.path} defective, with the note")
    assert decide(admin, item, "ok", **asked.json()["overrule_with"]).status_code == 201
    assert (item.label, item.decision.note) == ("ok", "")


def test_an_answer_overrules_only_the_change_that_was_asked_about(item, admin, reviewer):
    seen = etag_of(item, admin)
    decisions.record(item=item, reviewer=reviewer, label="defective")
    asked = decide(admin, item, "ok", etag=seen)
    decisions.record(item=item, reviewer=reviewer, label="ambiguous")
    assert decide(admin, item, "ok", **asked.json()["overrule_with"]).status_code == 409
    assert item.label == "ambiguous"


def test_overrule_false_holds_for_an_admin_and_leaving_it_out_does_not(item, admin, reviewer):
    decisions.record(item=item, reviewer=reviewer, label="defective")
    assert (decide(admin, item, "ok", overrule=False).status_code, item.label) == (409, "defective")
    form = admin.post(f"/api/v1/items/{item.pk}/decisions/", {"label": "ok"}, format="multipart")
    assert form.status_code == 201
    assert (decide(admin, item, "ambiguous", overrule=False).status_code, item.label) == (201, "ambiguous")


def test_an_etag_outlives_its_senders_own_undo_and_double_click(item, admin):
    seen = etag_of(item, admin)
    assert [decide(admin, item, "ok", etag=seen).status_code for _ in range(2)] == [201, 201]
    admin.post(f"/api/v1/items/{item.pk}/undo/")
    assert (decide(admin, item, "defective", etag=seen).status_code, item.label) == (201, "defective")


def test_an_undo_takes_back_no_other_decision_than_the_one_it_names(item, admin, site_admin, api):
    decide(admin, item, "ok", key="mine")
    decide(api(site_admin), item, "defective")
    refused = admin.post(f"/api/v1/items/{item.pk}/undo/", {"undoes": "mine"})
    assert (refused.status_code, Decision.objects.count()) == (409, 2)
    api(site_admin).post(f"/api/v1/items/{item.pk}/undo/")
    assert admin.post(f"/api/v1/items/{item.pk}/undo/", {"undoes": "mine"}).status_code == 201


@pytest.mark.parametrize(("answer", "first"), [("keep_with", "ok"), ("overrule_with", "defective")])
def test_labelling_many_stores_nothing_until_the_question_is_answered(
    stock, owner, admin, reviewer, answer, first
):
    items = stock(3)
    page = {
        "project": project_for(owner, "cars", may=Permission.REVIEW),
        "reviewer": owner,
        "revisions": {item.pk: 1 for item in items},
        "seen": {item.pk: etag_of(item, admin) for item in items},
        "label": "defective",
        "source": Source.CHOSEN,
    }
    decisions.record(item=items[0], reviewer=reviewer, label="ok")
    with pytest.raises(Stale, match=f"reviewer has labelled {items[0].path} ok") as asked:
        bulk.record_many(**page)
    assert Decision.objects.count() == 1
    bulk.record_many(**page, **getattr(asked.value, answer))
    assert [item.refresh_from_db() or item.label for item in items] == [first, "defective", "defective"]


def test_a_form_from_an_older_page_asks_and_then_returns_to_that_page(project, owner, site_admin, browse):
    older, newer = (browse(admin, "/projects/cars/team/") for admin in (owner, site_admin))
    for page, share in ((newer, "10"), (older, "30")):
        page.fill("[name=share]", share)
        with page.expect_response("**/share/") as saved:
            page.get_by_role("button", name="Save").click()
    assert saved.value.status == 409
    assert "The share has been set to 10%" in older.locator("main").inner_text()
    older.get_by_role("button", name="Overrule it").click()
    older.wait_for_url("**/projects/cars/team/")
    assert older.input_value("[name=share]") == "30"
