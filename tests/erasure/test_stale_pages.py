"""The erasure and retention forms do nothing that their page did not show."""

import re

import pytest
from django.urls import reverse

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.erasure import retention
from reviewapp.projects.models import Project, Role
from reviewapp.review import decisions
from tests.claims import painted

RETENTION = "/projects/cars/retention/"


@pytest.fixture
def project(db):
    return Project.objects.create(slug="cars", name="Cars", kind="claims", salt="tests", retrain_every=0)


@pytest.fixture
def pages(signed_in, owner):
    return signed_in(owner)


@pytest.fixture
def colleague(person):
    return person("colleague", Role.ADMIN)


def form(page, **fields):
    """What the page's form sends."""
    return {"etag": re.search(r'name="etag" value="(\w+)"', page.text)[1], **fields}


@pytest.mark.parametrize("words", ["2 photos, of which the newest came", "colleague decided on one"])
def test_a_claim_that_has_changed_is_erased_only_once_that_is_seen(project, bring, pages, colleague, words):
    bring({"K1/a.png": painted.photo(1)})
    url = reverse("erase", args=["cars", "claim", project.claims.get().pk])
    sent = form(pages.get(url), confirmation="erase")
    if "photos" in words:
        bring({"K1/b.png": painted.photo(2)})
    else:
        decisions.record(item=project.items.get(), reviewer=colleague, label="unusable")
    asked = pages.post(url, sent)
    assert (asked.status_code, words in asked.text, project.claims.count()) == (409, True, 1)
    for _click in range(2):
        assert pages.post(url, form(asked, confirmation="erase")).status_code == 302
    assert not project.claims.exists()


def test_a_colleagues_period_is_neither_replaced_nor_turned_off_unseen(project, pages, colleague, run_jobs):
    retention.set_period(project=project, days=90, undecided=False, by=colleague)
    preview = pages.post(RETENTION, {"days": 30}).url
    run_jobs("erase")
    shown = pages.get(preview)
    assert "replaces the period of 90 days" in shown.text
    forms = {preview: form(shown), f"{RETENTION}off/": form(pages.get(RETENTION))}
    retention.set_period(project=project, days=365, undecided=False, by=colleague)
    for url, sent in forms.items():
        asked = pages.post(url, sent)
        assert (asked.status_code, "colleague has set the period to 365 days" in asked.text) == (409, True)
    assert retention.of(project).days == 365

    for _click in range(2):
        assert pages.post(preview, form(asked)).status_code == 302
    assert retention.of(project).days == 30
    assert AuditEntry.objects.filter(action=AuditAction.RETENTION).count() == 3
