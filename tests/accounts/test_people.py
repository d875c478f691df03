"""Invitations, tokens, and switching people on and off."""

import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from reviewapp.accounts import invitations
from reviewapp.accounts.models import Token, User

SECRET = "eleven green wheels"
NEW_ADMIN = {"username": "first", "password1": SECRET, "password2": SECRET}
NEW_PASSWORD = {"new_password1": SECRET, "new_password2": SECRET}


def status_with(token):
    return Client().get("/api/v1/projects/", headers={"Authorization": f"Bearer {token}"}).status_code


def test_the_first_link_makes_one_admin_and_signs_them_in(db, client):
    link = invitations.first_admin_path()
    client.post(link, NEW_ADMIN)
    assert client.get("/people/").status_code == 200
    assert Client().post(link, NEW_ADMIN | {"username": "second"}).status_code == 404
    assert invitations.first_admin_path() is None


def test_the_first_link_dies_once_there_is_an_admin_by_other_means(person, client):
    link = invitations.first_admin_path()
    person("root", is_superuser=True)
    assert client.post(link, NEW_ADMIN).status_code == 404


def test_a_weak_password_does_not_use_the_link_up(db, client):
    link = invitations.first_admin_path()
    assert "too short" in client.post(link, NEW_ADMIN | {"password1": "car", "password2": "car"}).text
    assert client.post(link, NEW_ADMIN).status_code == 302


def test_an_invited_person_chooses_a_password_once(site_admin, signed_in, client):
    link = re.search(r"/welcome/[\w-]+/", signed_in(site_admin).post("/people/", {"name": "new"}).text)[0]
    client.post(link, NEW_PASSWORD)
    invited = User.objects.get(username="new")
    assert invited.check_password(SECRET)
    assert not invited.is_superuser
    assert Client().get(link).status_code == 404


def test_a_link_ends_when_replaced_or_a_week_old(reviewer, client, time_machine):
    older, newer = invitations.invite(user=reviewer), invitations.invite(user=reviewer)
    assert (client.get(older).status_code, client.get(newer).status_code) == (404, 200)
    time_machine.move_to(timezone.now() + invitations.LIFETIME + timedelta(seconds=1))
    assert client.get(newer).status_code == 404


def test_names_that_differ_only_in_case_are_one_name(site_admin, reviewer, signed_in):
    assert "taken" in signed_in(site_admin).post("/people/", {"name": "Reviewer"}, follow=True).text


def test_a_token_is_shown_once_kept_hashed_and_revocable(reviewer, signed_in):
    browser = signed_in(reviewer)
    secret = re.search(r"wk_[\w-]+", browser.post(f"/people/{reviewer.pk}/tokens/", {"name": "ci"}).text)[0]
    assert status_with(secret) == 200
    assert secret[3:] not in str(Token.objects.values().get()) + browser.get("/account/").text
    browser.post(f"/people/{reviewer.pk}/tokens/{Token.objects.get().pk}/revoke/")
    assert status_with(secret) == 401


def test_nobody_but_a_site_admin_touches_anothers_tokens(reviewer, owner, signed_in, api):
    api(reviewer)
    browser, token = signed_in(owner), Token.objects.get()
    assert browser.post(f"/people/{reviewer.pk}/tokens/", {"name": "x"}).status_code == 403
    assert browser.post(f"/people/{reviewer.pk}/tokens/{token.pk}/revoke/").status_code == 403
    assert browser.post(f"/people/{owner.pk}/tokens/{token.pk}/revoke/").status_code == 404


def test_switching_someone_off_ends_their_sign_in_token_and_link(site_admin, reviewer, signed_in, api):
    browser, program, link = signed_in(reviewer), api(reviewer), invitations.invite(user=reviewer)
    signed_in(site_admin).post(f"/people/{reviewer.pk}/", {})
    assert browser.get("/").status_code == 302
    assert program.get("/api/v1/projects/").status_code == 401
    assert Client().get(link).status_code == 404


@pytest.mark.parametrize("with_a_robot", [False, True])
def test_the_last_admin_who_can_sign_in_cannot_step_down(site_admin, signed_in, with_a_robot):
    if with_a_robot:
        call_command("adduser", "robot", "--role=admin", "--token")
    answer = signed_in(site_admin).post(f"/people/{site_admin.pk}/", {"is_active": "on"}, follow=True)
    assert "only admin" in answer.text
    assert User.objects.get(pk=site_admin.pk).is_superuser


def test_adduser_prints_a_working_token_last(project, capsys):
    call_command("adduser", "robot", "--role=client", "--project=cars", "--token")
    assert status_with(capsys.readouterr().out.splitlines()[-1]) == 200
    assert project.members.get().role == "client"


def test_adduser_for_an_unknown_project_adds_nobody(project):
    with pytest.raises(CommandError, match="Projects here: cars"):
        call_command("adduser", "robot", "--role=qa", "--project=vans")
    assert not User.objects.exists()
