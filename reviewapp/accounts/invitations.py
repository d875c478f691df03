"""One-time links, so that no password is ever a default or known to anyone but its owner."""

import secrets
from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from reviewapp.accounts import tokens
from reviewapp.accounts.models import Invitation, User
from reviewapp.accounts.tokens import digest
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags
from reviewapp.base.refusals import Conflict

LIFETIME = timedelta(days=7)


@transaction.atomic
def invite(*, user: User, secret: str = "", etag: str | None = None, by: User | None = None) -> str:
    """The path of a new link for this person; their earlier links stop working."""
    tokens.lock_active(user)
    if waiting(user):
        made = entries.who_last(AuditAction.PASSWORD, starting=_made(user))
        message = f"{made}{user.username} has a link that still works, and a new one would end it."
        etags.check(etag, etag_of(user), message)
    Invitation.objects.filter(user=user).delete()
    return add(user=user, secret=secret, by=by)


@transaction.atomic
def add(*, user: User, secret: str = "", by: User | None = None) -> str:
    """The path of one more link. Using any of a person's links ends the others."""
    tokens.lock_active(user)
    entries.record(AuditAction.PASSWORD, f"{_made(user)}with which to choose a password", by=by)
    return _create(user, secret)


def _made(user: User) -> str:
    return f"Made a one-time link for {user.username}, "


def _create(user: User | None, secret: str = "") -> str:
    secret = secret or secrets.token_urlsafe(32)
    Invitation.objects.create(user=user, digest=digest(secret), expires_at=timezone.now() + LIFETIME)
    # `serve` calls this, and would hold 140 MB for good if it imported every view.
    return reverse("welcome", urlconf="reviewapp.accounts.urls", args=[secret])


def waiting(user: User) -> QuerySet[Invitation]:
    return Invitation.objects.filter(user=user, expires_at__gt=timezone.now()).order_by("pk")


def etag_of(user: User) -> str:
    return etags.of(*waiting(user).values_list("pk"))


def admins() -> QuerySet[User]:
    """The site's admins who have a password, and so need neither a token nor a sign-on provider."""
    active = User.objects.filter(is_superuser=True, is_active=True)
    return active.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def admin_exists() -> bool:
    return admins().exists()


def first_admin_path() -> str | None:
    if admin_exists():
        return None
    Invitation.objects.filter(user=None).delete()
    return _create(None)


def find(secret: str) -> Invitation | None:
    return with_digest(digest(secret))


def with_digest(hashed: str) -> Invitation | None:
    links = Invitation.objects.filter(digest=hashed, expires_at__gt=timezone.now())
    usable = links.filter(user__is_active=True) if admin_exists() else links.exclude(user__is_active=False)
    return usable.first()


@transaction.atomic
def accept(*, invitation: Invitation) -> None:
    """Use the link up, and any other that its person has."""
    if invitation.user:
        tokens.lock_active(invitation.user)
    used, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not used:
        raise Conflict("This link has been used already.")
    Invitation.objects.filter(user=invitation.user).delete()
