"""The Settings page, with two admins at once."""

import pytest

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from tests import forms


@pytest.fixture
def pages(project, owner, site_admin, signed_in):
    """pages(kind): Settings as `owner` and as `root` have it."""

    def load(kind="renderings"):
        Project.objects.update(kind=kind)
        return [signed_in(admin).get("/projects/cars/settings/") for admin in (owner, site_admin)]

    return load


def logged():
    return list(
        AuditEntry.objects.filter(action=AuditAction.SETTINGS)
        .order_by("pk")
        .values_list("by__username", "detail")
    )


@pytest.mark.parametrize(
    ("kind", "option", "sent", "stored", "put_back"),
    [
        ("claims", "tolerance", "1.5", 1.5, "in percent: from 1.5 to 5"),
        ("vehicles", "shadow", "on", True, "Shadow mode: from on to off"),
        ("renderings", "learner", "paper", "paper", "Learner: from “ResNet-18"),
    ],
)
def test_an_older_page_asks_before_it_puts_a_setting_back(pages, kind, option, sent, stored, put_back):
    first, second = pages(kind)
    default = Project.objects.get().option(option)
    forms.on(first, "Save")(**{option: sent})
    asked = forms.on(second, "Save")(name="Vans")
    assert (asked.status_code, "by owner" in asked.text, put_back in asked.text) == (409, True, True)
    assert (Project.objects.get().name, Project.objects.get().option(option)) == ("Cars", stored)
    forms.on(asked, "Overrule")()
    assert (Project.objects.get().name, Project.objects.get().option(option)) == ("Vans", default)


@pytest.mark.parametrize(("shown", "theirs"), [(False, "on"), (True, None)])
def test_keeping_a_colleagues_changes_saves_ones_own(pages, shown, theirs):
    Project.objects.update(options={"shadow": shown})
    first, second = pages("vehicles")
    forms.on(first, "Save")(shadow=theirs, target_fpr="0.05")
    forms.on(forms.on(second, "Save")(audit_share="20"), "Keep that, and save the rest")()
    saved = Project.objects.get().options
    assert (saved["shadow"], saved["target_fpr"], saved["audit_share"]) == (not shown, 0.05, 20)


def test_a_page_that_was_sent_back_with_an_error_is_still_as_old(pages):
    first, second = pages("claims")
    forms.on(first, "Save")(tolerance="1")
    again = forms.on(second, "Save")(retrain_every="-1")
    assert forms.on(again, "Save")(retrain_every="7").status_code == 409


def test_only_what_changed_is_logged_and_a_double_click_is_quiet(pages):
    first, second = pages("vehicles")
    forms.on(second, "Save")()
    save = forms.on(first, "Save")
    assert [save(shadow="on", name="Vans").status_code for _ in range(2)] == [200, 200]
    assert logged() == [("owner", "Name: from “Cars” to “Vans”; Shadow mode: from off to on")]


def test_an_older_page_asks_before_it_replaces_a_role(project, pages, reviewer, outsider, teammate):
    first, second = pages()
    give = forms.on(second, "Give role")
    for user in (reviewer, outsider):
        forms.on(first, "Give role")(user=user.pk, role="client")
        assert give(user=user.pk, role="client").status_code == 200
        asked = give(user=user.pk, role="admin")
        assert (asked.status_code, f"{user} has the role Client" in asked.text) == (409, True)
        assert user.memberships.get().role == "client"
        forms.on(asked, "Overrule")()
        assert user.memberships.get().role == "admin"
    assert give(user=teammate.pk, role="client").status_code == 200
    assert teammate.memberships.get().role == "client"


def test_an_older_page_asks_before_it_brings_back_someone_who_was_removed(pages, person):
    removed = person("ana", "qa")
    first, second = pages()
    assert [forms.on(first, "Remove")().status_code for _ in range(2)] == [200, 200]
    asked = forms.on(second, "Give role")(user=removed.pk, role="admin")
    assert ("ana is not a member" in asked.text, removed.memberships.count()) == (True, 0)


def test_an_older_page_asks_before_it_removes_someone_with_a_new_role(project, pages, person):
    promoted = person("ana", "client")
    page = pages()[0]
    lifecycle.set_role(project=project, user=promoted, role="admin")
    asked = forms.on(page, "Remove")()
    assert (asked.status_code, promoted.memberships.count()) == (409, 1)
    forms.on(asked, "Overrule")()
    assert not promoted.memberships.exists()
