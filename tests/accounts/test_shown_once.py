"""Reloading, or double-clicking, a form that makes a secret."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core import serializers
from django.db import connection
from django.utils import timezone
from standardwebhooks import Webhook as Verifier

from reviewapp.accounts import invitations, shown_once
from reviewapp.accounts.models import Invitation, Receipt, Token
from reviewapp.webhooks.models import Webhook


@pytest.fixture(params=["token", "person", "invitation", "webhook"])
def form(request, reviewer, monkeypatch):
    """The page that has the form, where it posts to, its fields, and what it makes."""
    monkeypatch.setattr("reviewapp.webhooks.addresses.checked", lambda url: None)
    theirs, hooks = f"/people/{reviewer.pk}/", "/projects/cars/webhooks/"
    return {
        "token": (theirs, f"{theirs}tokens/", {"name": "ci"}, Token),
        "person": ("/people/", "/people/", {"name": "new"}, Invitation),
        "invitation": (theirs, f"{theirs}invite/", {}, Invitation),
        "webhook": (hooks, hooks, {"url": "https://receiver.test/", "events": "model.stored"}, Webhook),
    }[request.param]


def filled(browser, page, fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(page).text)[1]
    return fields | {"csrfmiddlewaretoken": token}


def shown(response):
    return re.search(r'class="secret">.*?([a-z0-9]{48})/?<', response.text)[1]


def test_a_reload_shows_the_same_secret_and_makes_nothing(form, site_admin, signed_in):
    page, action, fields, model = form
    browser = signed_in(site_admin)
    sent = filled(browser, page, fields)
    secret, made = shown(browser.post(action, sent)), list(model.objects.values())
    assert shown(browser.post(action, sent)) == secret
    assert list(model.objects.values()) == made
    kept = [*Receipt.objects.all(), *Token.objects.all(), *Invitation.objects.all()]
    assert secret not in serializers.serialize("json", kept) + str(dict(browser.session))


def test_a_late_reload_shows_nothing_and_ends_nothing(form, site_admin, signed_in, time_machine):
    page, action, fields, model = form
    browser = signed_in(site_admin)
    sent = filled(browser, page, fields)
    secret, made = shown(browser.post(action, sent)), list(model.objects.values())
    time_machine.move_to(timezone.now() + shown_once.SHOWN_FOR + timedelta(seconds=1))
    answer = browser.post(action, sent, follow=True).text
    assert ("still works" in answer, secret in answer) == (True, False)
    assert list(model.objects.values()) == made


def test_a_reload_does_not_bring_back_what_was_ended(form, site_admin, signed_in):
    page, action, fields, model = form
    browser = signed_in(site_admin)
    sent = filled(browser, page, fields)
    browser.post(action, sent)
    model.objects.all().delete()
    assert "no longer works" in browser.post(action, sent, follow=True).text
    assert not model.objects.exists()


def test_both_clicks_of_a_double_click_show_one_secret(transactional_db, form, site_admin, signed_in):
    page, action, fields, model = form
    browsers = [signed_in(site_admin) for _ in range(4)]
    sent = filled(browsers[0], page, fields)

    def click(browser):
        try:
            return shown(browser.post(action, sent))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(click, browsers))) == 1
    assert model.objects.count() == 1


def test_another_page_or_other_fields_make_another_secret(site_admin, signed_in):
    browser, action = signed_in(site_admin), f"/people/{site_admin.pk}/tokens/"
    first, second = (filled(browser, "/account/", {"name": "ci"}) for _ in range(2))
    after_going_back = first | {"name": "nightly"}
    assert len({shown(browser.post(action, sent)) for sent in (first, second, after_going_back)}) == 3


def test_a_refused_form_can_be_sent_again(site_admin, reviewer, signed_in):
    browser = signed_in(site_admin)
    sent = filled(browser, "/people/", {"name": "reviewer"})
    assert "already exists" in browser.post("/people/", sent, follow=True).text
    reviewer.username = "renamed"
    reviewer.save()
    assert invitations.find(shown(browser.post("/people/", sent))).user.username == "reviewer"


def test_a_webhooks_secret_is_as_long_as_the_standard_asks(site_admin, signed_in, monkeypatch):
    monkeypatch.setattr("reviewapp.webhooks.addresses.checked", lambda url: None)
    fields = {"url": "https://receiver.test/", "events": "model.stored"}
    signed_in(site_admin).post("/projects/cars/webhooks/", fields)
    assert 24 <= len(Verifier(Webhook.objects.get().secret)._whsecret) <= 64
