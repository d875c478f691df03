import pytest
from playwright.sync_api import expect

from reviewapp.projects import lifecycle
from reviewapp.review.models import Opinion


@pytest.fixture
def dispute(item, desks):
    desks[1].second(item, "defective", note="Torn <b>seam</b>")
    (found,) = desks[2].disputes()
    return found


@pytest.mark.parametrize(("side", "label"), [("first", "ok"), ("second", "defective")])
def test_the_chosen_opinion_stands_in_the_admins_name(item, desks, dispute, owner, side, label):
    first, second, admin = desks
    assert second.settle(dispute, side).status_code == 403
    assert admin.settle(dispute, side).status_code == 201
    assert admin.settle(dispute, side).status_code == 409
    first.decide(item, "ambiguous", status=403)
    second.decide(item, "ambiguous")
    item.refresh_from_db()
    assert (item.label, item.decision.reviewer, admin.disputes()) == (label, owner, [])
    assert item.second_reviews.get().labels == ["ok", "defective"]


def test_an_opinion_that_has_changed_since_it_was_seen_is_not_adopted(item, desks, dispute):
    desks[1].decide(item, "ambiguous")
    assert desks[2].settle(dispute, "second").status_code == 409


def test_an_admin_who_gives_way_has_still_disagreed(stock, desks, owner, signed_in):
    (_, second, admin), (item,) = desks, stock(1)
    admin.decide(item, "ok")
    second.second(item, "defective")
    admin.settle(admin.disputes()[0], "second")
    assert item.second_reviews.get().agrees is False
    for _ in range(2):
        signed_in(owner).post(f"/projects/cars/team/disagreements/{item.pk}/undo/")
    item.refresh_from_db()
    assert (item.label, len(admin.disputes())) == ("ok", 1)


def test_opinions_go_with_their_project(project, dispute):
    lifecycle.delete(project=project)
    assert not Opinion.objects.exists()


def test_an_admin_is_told_and_settles_with_one_key(item, dispute, owner, browse):
    page = browse(owner, "/projects/cars/team/")
    page.get_by_role("link", name="Settle it").click()
    expect(page.get_by_text("Torn <b>seam</b>")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("2")
    expect(page.get_by_text("is settled as defective")).to_be_visible()
    expect(page.get_by_text("No disagreement waits")).to_be_visible()
