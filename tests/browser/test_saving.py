"""No decision is lost or doubled, whatever happens between the key and the database."""

from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from reviewapp.review import decisions
from reviewapp.review.models import Decision

SAVES = "**/decisions/"


def sign_in(screen, name):
    screen.page.get_by_role("link", name="Sign in again").first.click()
    screen.page.fill("[name=username]", name)
    screen.page.fill("[name=password]", "password")
    screen.page.keyboard.press("Enter")
    screen.page.wait_for_url(f"**{screen.PATH}")


def test_what_was_decided_in_a_killed_tab_is_there_on_return(screen, items):
    screen.press("1", on=items[0])
    assert screen.saved() == ["ok"]
    screen.page.route(SAVES, lambda route: route.abort())
    screen.press("2", on=items[1])
    screen.says("Saving 1")
    killed, screen.page = screen.page, screen.page.context.new_page()
    killed.close()
    screen.page.goto(screen.PATH)
    screen.shows(items[2])
    assert screen.saved() == ["ok", "defective"]


def test_while_the_network_is_down_work_is_kept_and_then_saved_in_order(screen, items):
    screen.page.wait_for_load_state("networkidle")
    screen.page.context.set_offline(True)
    for key, place in [("1", 0), ("u", 1), ("2", 0)]:
        screen.press(key, on=items[place])
    screen.says("3 decisions are not saved yet")
    screen.page.context.set_offline(False)
    assert screen.saved() == ["ok", "undo", "defective"]
    expect(screen.page.locator("#alerts")).to_be_empty()


def test_a_save_whose_answer_is_lost_is_stored_once(screen, items):
    screen.page.route(SAVES, lambda route: (route.fetch(), route.abort()), times=1)
    screen.press("s", on=items[0])
    screen.says("not saved yet")
    assert screen.saved() == ["skip"]


def test_after_an_expired_sign_in_the_decision_is_saved_once(screen, items):
    Session.objects.all().delete()
    screen.press("2", on=items[0])
    screen.says("You are signed out. 1 decision is not saved yet")
    sign_in(screen, "reviewer")
    screen.shows(items[1])
    assert screen.saved() == ["defective"]


def test_waiting_work_is_not_saved_under_the_next_persons_name(screen, items, teammate):
    Session.objects.all().delete()
    screen.press("2", on=items[0])
    sign_in(screen, "teammate")
    screen.press("1", on=items[6])
    assert screen.saved() == ["ok"]
    assert Decision.objects.get().reviewer == teammate


def test_a_refused_decision_is_shown_with_its_note_and_blocks_nothing(screen, items, teammate):
    decisions.record(item=items[0], reviewer=teammate, label="ok")
    screen.page.fill("#note", "left mirror")
    screen.page.keyboard.press("Enter")
    screen.press("2", on=items[0])
    screen.press("3", on=items[1])
    screen.says("Not saved: Someone else has labelled")
    screen.says("left mirror")
    assert screen.saved() == ["ok", "ambiguous"]
