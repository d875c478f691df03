"""Saves a password that Django's forms have checked and set on the user."""

from django.db import transaction

from reviewapp.accounts import invitations, people
from reviewapp.accounts.models import Invitation, User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction


@transaction.atomic
def change(*, user: User, by: User | None) -> None:
    """A link that is still waiting ends too, since it would set the password again."""
    # Only this field: the account may have been switched off while the password was typed or hashed.
    user.save(update_fields=["password"])
    Invitation.objects.filter(user=user).delete()
    entries.record(AuditAction.PASSWORD, f"Changed the password of {user.username}", by=by)


@transaction.atomic
def choose(*, invitation: Invitation, user: User) -> None:
    """By a one-time link. The first admin's link also makes the account."""
    invitations.accept(invitation=invitation)
    if invitation.user is None:
        user.is_superuser = True
        user.save()
        people.record_access(user, by=user)
    else:
        user.save(update_fields=["password"])
    entries.record(AuditAction.PASSWORD, f"Set the password of {user.username} by a one-time link", by=user)
