"""What someone had when they were switched off stays ended when they are switched on again."""

import pytest
from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.auth.base_user import AbstractBaseUser
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client

from reviewapp.accounts import invitations, people
from reviewapp.accounts.models import Invitation, Token, User


@pytest.fixture
def ways_in(signed_in, api):
    """ways_in(user): a function that says whether a session, a token and a link of theirs still work."""

    def make(user):
        browser, program, link = signed_in(user), api(user), invitations.invite(user=user)
        asks = [(browser, "/"), (program, "/api/v1/projects/"), (Client(), link)]

        def works():
            return [client.get(path).status_code == 200 for client, path in asks]

        assert works() == [True] * 3
        return works

    return make


def test_off_and_on_revives_nothing_and_new_ways_in_work(site_admin, reviewer, teammate, signed_in, ways_in):
    admin, bystanders = signed_in(site_admin), ways_in(teammate)
    for _ in range(2):
        theirs = ways_in(User.objects.get(pk=reviewer.pk))
        admin.post(f"/people/{reviewer.pk}/", {})
        admin.post(f"/people/{reviewer.pk}/", {"is_active": "on"})
        assert theirs() == [False] * 3
    assert bystanders() == [True] * 3
    assert Client().login(username="reviewer", password="password")


def test_making_someone_an_admin_ends_nothing(site_admin, reviewer, signed_in, ways_in):
    theirs = ways_in(reviewer)
    signed_in(site_admin).post(f"/people/{reviewer.pk}/", {"is_active": "on", "is_admin": "on"})
    assert theirs() == [True] * 3


def test_nothing_is_made_for_someone_who_is_off(site_admin, signed_in, capsys):
    off, admin = people.add(name="off"), signed_in(site_admin)
    people.update(user=off, is_admin=False, is_active=False)
    for action in ("tokens", "invite"):
        assert "is switched off" in admin.post(f"/people/{off.pk}/{action}/", {"name": "x"}, follow=True).text
    with pytest.raises(CommandError, match="is switched off"):
        call_command("adduser", "off", "--role=client", "--token")
    call_command("adduser", "off", "--role=qa", "--project=cars")
    assert "switched off" in capsys.readouterr().out
    assert (Token.objects.count(), Invitation.objects.count()) == (0, 0)


def test_a_password_that_was_being_typed_does_not_switch_them_on_again(reviewer):
    people.update(user=User.objects.get(pk=reviewer.pk), is_admin=False, is_active=False)
    people.change_password(user=reviewer, by=reviewer)
    assert not User.objects.get(pk=reviewer.pk).is_active


def test_upgrading_ends_what_the_switched_off_had_and_nobody_elses(reviewer, teammate, signed_in, ways_in):
    theirs, bystanders = ways_in(reviewer), ways_in(teammate)
    # What the release before this migration kept in a session, and all that it did to switch someone off.
    assert signed_in(teammate).session[HASH_SESSION_KEY] == AbstractBaseUser.get_session_auth_hash(teammate)
    User.objects.filter(pk=reviewer.pk).update(is_active=False)
    connection.check_constraints()
    executor = MigrationExecutor(connection)
    migration = executor.loader.get_migration("accounts", "0005_switched_off_for_good")
    before = executor.loader.project_state(("accounts", migration.name), at_end=False)
    executor.unapply_migration(before.clone(), migration)
    executor.apply_migration(before, migration)

    people.update(user=reviewer, is_admin=False, is_active=True)
    assert (theirs(), bystanders()) == ([False] * 3, [True] * 3)
