"""Edits of classes are logged, and none replaces a colleague's unseen."""

import re

import pytest

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.claims.services import classes
from reviewapp.projects.models import Role

PAGE = "/projects/cars/claims/classes/"


@pytest.fixture
def dent(project):
    return next(category for category in classes.of(project) if category.name == "dent")


def etag(page, after=""):
    return re.search(r'name="etag" value="(\w+)"', page.text[page.text.index(after) :])[1]


def test_each_change_is_logged_once_with_who_made_it(dent, owner, signed_in):
    pages, url = signed_in(owner), f"{PAGE}{dent.pk}/"
    edit = {"name": "ding", "retired": "on", "etag": etag(pages.get(PAGE), url)}
    for _click in range(2):
        pages.post(PAGE, {"layer": "damage", "name": "hail"})
        assert pages.post(url, edit).status_code == 302
    assert "already" not in pages.get(PAGE).text
    pages.post(url, {"name": "two\nlines"})
    assert list(
        AuditEntry.objects.filter(action=AuditAction.CLASSES).order_by("pk").values_list("by", "detail")
    ) == [
        (owner.pk, "Class 6 of damage: “hail” added"),
        (owner.pk, "Class 2 of damage: “dent” renamed “ding” and retired"),
    ]


def test_an_older_page_asks_before_it_undoes_a_colleagues_edit(dent, owner, person, signed_in):
    pages, url = signed_in(owner), f"{PAGE}{dent.pk}/"
    shown = etag(pages.get(PAGE), url)
    signed_in(person("colleague", Role.ADMIN)).post(url, {"name": "dent", "retired": "on"})
    asked = pages.post(url, {"name": "ding", "etag": shown})
    dent.refresh_from_db()
    assert (asked.status_code, dent.name, dent.retired) == (409, "dent", True)
    assert "colleague has changed this class. It is called “dent”, and is retired." in asked.text
    pages.post(url, {"name": "ding", "etag": etag(asked)})
    dent.refresh_from_db()
    assert (dent.name, dent.retired) == ("ding", False)
