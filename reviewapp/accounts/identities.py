"""Which account belongs to a person whom the single sign-on provider vouches for."""

import re

from django.db import transaction

from reviewapp.accounts import invitations, people
from reviewapp.accounts.models import Identity, Invitation, User
from reviewapp.accounts.oidc import Person
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags, locks
from reviewapp.base.refusals import Conflict, NotAllowed


@transaction.atomic
def account_of(person: Person) -> User:
    """A newcomer gets an account with no role and no password."""
    if identity := _find(person):
        Identity.objects.filter(pk=identity.pk).update(known_as=person.known_as)
        return identity.user
    name = re.sub(r"[^\w.@+-]", "_", User.normalize_username(person.name))[:150]
    if people.named(name):
        raise Conflict(
            f"There is an account named “{name}” already. If it is yours, sign in with its password and "
            "connect single sign-on on your Account page. Otherwise ask an admin for a one-time link."
        )
    user = people.add(name=name)
    _attach(user, person, by=None)
    return user


@transaction.atomic
def connect(*, user: User, person: Person) -> None:
    """The caller has seen proof that the account is theirs."""
    if (identity := _find(person)) and identity.user != user:
        other = identity.user
        # One that holds nothing was made when they tried single sign-on before connecting.
        if other.is_superuser or other.memberships.exists():
            raise Conflict(f"You sign on as “{other.username}” already. An admin can disconnect that.")
        disconnect(user=other, by=user)
    _attach(user, person, by=user)


@transaction.atomic
def accept(*, invitation: Invitation, person: Person) -> User:
    assert invitation.user is not None
    invitations.accept(invitation=invitation)
    connect(user=invitation.user, person=person)
    return invitation.user


def etag_of(user: User) -> str:
    return etags.of(*Identity.objects.filter(user=user).values_list("issuer", "subject"))


@transaction.atomic
def disconnect(*, user: User, by: User, etag: str | None = None) -> None:
    if (identity := Identity.objects.select_for_update().filter(user=user).first()) is None:
        return
    etags.check(etag, etag_of(user), f"{user.username} has connected again, and signs on as {identity}.")
    identity.delete()
    if not user.has_usable_password():
        # Sessions are tied to this random value, so a new one signs their browsers out.
        user.set_unusable_password()
        user.save(update_fields=["password"])
    entries.record(AuditAction.ROLE, f"{user.username} no longer has single sign-on", by=by)


def _find(person: Person) -> Identity | None:
    """Locked until the transaction ends, since two tabs can return from the provider at once."""
    locks.for_transaction(f"identity {person.subject}")
    identity = Identity.objects.filter(issuer=person.issuer, subject=person.subject).first()
    if identity and not identity.user.is_active:
        raise NotAllowed(f"The account “{identity.user.username}” is switched off. Ask an admin.")
    return identity


def _attach(user: User, person: Person, *, by: User | None) -> None:
    fields = {"issuer": person.issuer, "subject": person.subject, "known_as": person.known_as}
    Identity.objects.update_or_create(user=user, defaults=fields)
    detail = f"{user.username} signs on as {person.known_as} (subject {person.subject} at {person.issuer})"
    entries.record(AuditAction.ROLE, detail, by=by)
