import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from reviewapp.accounts import invitations
from reviewapp.accounts.models import User
from reviewapp.auditlog.models import AuditAction, AuditEntry

SECRET = "eleven green wheels"
NEW_PASSWORD = {"new_password1": SECRET, "new_password2": SECRET}


def logged():
    return list(
        AuditEntry.objects.filter(action=AuditAction.PASSWORD)
        .order_by("pk")
        .values_list("by__username", "detail")
    )


@pytest.fixture
def typing(monkeypatch):
    def will_type(*lines):
        left = iter(lines)
        monkeypatch.setattr("getpass.getpass", lambda prompt: next(left))

    return will_type


def test_a_reset_is_logged_when_the_link_is_made_and_when_it_is_used(site_admin, reviewer, signed_in):
    link = re.search(r"/welcome/\w+/", signed_in(site_admin).post(f"/people/{reviewer.pk}/invite/").text)[0]
    Client().post(link, NEW_PASSWORD)
    assert logged() == [
        ("root", "Made a one-time link for reviewer, with which to choose a password"),
        ("reviewer", "Set the password of reviewer by a one-time link"),
    ]


def test_a_change_keeps_this_browser_and_ends_the_others_and_any_link(reviewer, signed_in):
    this, other, link = signed_in(reviewer), signed_in(reviewer), invitations.invite(user=reviewer)
    this.post("/account/", NEW_PASSWORD | {"old_password": "password"})
    assert [this.get("/").status_code, other.get("/").status_code, other.get(link).status_code] == [
        200,
        302,
        404,
    ]
    assert logged()[-1] == ("reviewer", "Changed the password of reviewer")


def test_the_command_asks_again_for_a_poor_password_and_is_logged(reviewer, typing, capsys):
    typing("car", "car", SECRET, "a slip", SECRET, SECRET)
    call_command("changepassword", "Reviewer")
    assert User.objects.get().check_password(SECRET)
    assert re.search("too short.*\n.*match", capsys.readouterr().err)
    assert logged() == [(None, "Changed the password of reviewer")]


def test_the_command_gives_up_and_changes_nothing(reviewer, typing):
    typing(*[""] * 6)
    for name, why in (("nobody", "no account"), ("reviewer", "unchanged")):
        with pytest.raises(CommandError, match=why):
            call_command("changepassword", name)
    assert (User.objects.get().check_password("password"), logged()) == (True, [])


def test_adduser_ends_no_link_and_using_one_ends_the_rest(project, capsys):
    for role in ("qa", "admin"):
        call_command("adduser", "ana", f"--role={role}", "--project=cars")
    first, second = re.findall(r"/welcome/\S+", capsys.readouterr().out)
    assert Client().post(first, NEW_PASSWORD).status_code == 302
    assert Client().get(second).status_code == 404
