"""Two admins who have the same person's page open."""

import re

import pytest
from django.test import Client

from reviewapp.accounts.models import Identity, Token, User
from reviewapp.auditlog.models import AuditEntry
from tests import forms


@pytest.fixture
def pages(site_admin, person, reviewer, signed_in):
    """pages(): the reviewer's page, as `root` and as `second` have it."""
    browsers = [signed_in(admin) for admin in (site_admin, person("second", is_superuser=True))]
    return lambda: [browser.get(f"/people/{reviewer.pk}/") for browser in browsers]


def test_an_older_page_does_not_switch_someone_on_again(pages, reviewer):
    first, second = pages()
    forms.on(first, "Save")(is_active=None)
    asked = forms.on(second, "Save")(is_admin="on")
    assert asked.status_code == 409
    assert re.search("by root, .*reviewer is switched off", asked.text)
    assert not User.objects.get(pk=reviewer.pk).is_active
    forms.on(asked, "Overrule")()
    assert User.objects.filter(pk=reviewer.pk, is_active=True, is_superuser=True).exists()


def test_two_admins_who_do_the_same_are_not_asked_and_it_is_logged_once(pages, reviewer, api):
    api(reviewer)
    both, entries = pages(), AuditEntry.objects.count()
    assert [forms.on(page, "Revoke")().status_code for page in both] == [200, 200]
    assert [forms.on(page, "Save")(is_active=None).status_code for page in both] == [200, 200]
    assert (Token.objects.count(), AuditEntry.objects.count()) == (0, entries + 2)


def test_an_older_page_does_not_end_the_link_that_a_colleague_passed_on(pages):
    def link(page):
        return re.search(r"/welcome/\w+/", page.text)[0]

    first, second = pages()
    passed_on = link(forms.on(first, "Make a link")())
    asked = forms.on(second, "Make a link")()
    assert (asked.status_code, "by root" in asked.text, Client().get(passed_on).status_code) == (
        409,
        True,
        200,
    )
    overrule = forms.on(asked, "Overrule")
    newer = link(overrule())
    assert (link(overrule()), Client().get(passed_on).status_code) == (newer, 404)

    fresh = pages()[0]
    assert "A new link ends it" in fresh.text
    assert link(forms.on(fresh, "Make a link")()) != newer


def test_an_older_page_does_not_disconnect_a_newer_identity(pages, reviewer):
    Identity.objects.create(user=reviewer, issuer="https://provider.test", subject="1", known_as="old")
    page = pages()[0]
    Identity.objects.update(subject="2", known_as="new")
    asked = forms.on(page, "Disconnect")()
    assert ("signs on as new" in asked.text, Identity.objects.count()) == (True, 1)
    forms.on(asked, "Overrule")()
    assert not Identity.objects.exists()
