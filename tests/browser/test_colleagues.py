"""The review screen while other people, and new models, are at work too."""

import re

import pytest
from playwright.sync_api import expect

from reviewapp.projects import lifecycle
from reviewapp.projects.models import Role
from reviewapp.review import decisions, schedule
from reviewapp.review.models import Lease


def write(screen, note):
    screen.page.fill("#note", note)
    screen.page.keyboard.press("Enter")


@pytest.mark.parametrize(("answer", "label"), [("Keep that", "defective"), ("Overrule it", "ok")])
def test_an_admin_is_asked_before_overruling_even_after_a_reload(
    project, screen, items, reviewer, teammate, answer, label
):
    lifecycle.set_role(project=project, user=reviewer, role=Role.ADMIN)
    decisions.record(item=items[0], reviewer=teammate, label="defective", note="no mirror")
    screen.press("1", on=items[0])
    screen.press("3", on=items[1])
    expect(screen.page.locator("#saving")).to_have_text("1 not saved")
    screen.page.reload()
    screen.says("with the note “no mirror”. Keep or overrule?")
    screen.page.get_by_role("button", name=answer).click()
    assert screen.saved()[:2] == ["defective", "ambiguous"]
    items[0].refresh_from_db()
    assert items[0].label == label


def test_a_typed_note_outlives_a_reload_and_is_not_called_saved(screen, items):
    write(screen, "left mirror")
    screen.page.reload()
    expect(screen.page.locator("#note")).to_have_value("left mirror")
    expect(screen.page.locator("#saving")).to_have_text("Note kept as a draft")
    screen.press("2", on=items[0])
    screen.shows(items[1])
    write(screen, "about the second")
    screen.press("u", on=items[1])
    screen.press("1", on=items[0])
    screen.shows(items[1])
    expect(screen.page.locator("#note")).to_have_value("about the second")


def test_a_note_left_with_skip_reaches_the_next_person_under_its_authors_name(
    stock, open_screen, teammate, browse
):
    (item,) = stock(1)
    screen = open_screen()
    screen.shows(item)
    write(screen, "<b>is that glass?")
    screen.press("s", on=item)
    assert screen.saved() == ["skip"]
    expect(screen.page.locator("#notes")).to_contain_text("is that glass?")
    screen.page.close()
    Lease.objects.all().delete()
    theirs = browse(teammate, screen.PATH)
    expect(theirs.locator("#notes li")).to_have_text(
        [re.compile(r"reviewer, .*\d:\d\d.* <b>is that glass\?")]
    )
    expect(theirs.locator("#note")).to_have_value("")


def test_cards_that_were_loaded_ahead_give_way_to_a_new_models(
    project, stock, open_screen, learner, run_jobs
):
    stock(60, labelled=54)
    screen = open_screen()
    expect(screen.page.locator("#file")).not_to_be_empty()
    screen.page.wait_for_load_state("networkidle")
    schedule.retrain(project=project)
    run_jobs()
    hinted = Lease.objects.exclude(source="audit").order_by("taken_at", "pk")[1].item
    while screen.page.inner_text("#file") != hinted.path:
        shown = screen.page.inner_text("#file")
        screen.page.keyboard.press("1")
        expect(screen.page.locator("#file")).not_to_have_text([shown])
        expect(screen.page.locator("#file")).not_to_be_empty()
    expect(screen.page.locator("#opinion")).to_contain_text(f"{hinted.prediction.score:.2f}")
