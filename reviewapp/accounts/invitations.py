"""One-time links, so that no password is ever a default or known to anyone but its owner."""

import secrets
from datetime import timedelta

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from reviewapp.accounts.models import Invitation, User
from reviewapp.accounts.tokens import digest
from reviewapp.refusals import Conflict

LIFETIME = timedelta(days=7)


def invite(*, user: User | None, secret: str = "") -> str:
    """The path of a new link for this person; their earlier links stop working."""
    secret = secret or secrets.token_urlsafe(32)
    Invitation.objects.filter(user=user).delete()
    Invitation.objects.create(user=user, digest=digest(secret), expires_at=timezone.now() + LIFETIME)
    return reverse("welcome", args=[secret])


def admins() -> QuerySet[User]:
    """The site's admins who have a password, and so need neither a token nor a sign-on provider."""
    active = User.objects.filter(is_superuser=True, is_active=True)
    return active.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def admin_exists() -> bool:
    return admins().exists()


def first_admin_path() -> str | None:
    return None if admin_exists() else invite(user=None)


def find(secret: str) -> Invitation | None:
    return with_digest(digest(secret))


def with_digest(hashed: str) -> Invitation | None:
    links = Invitation.objects.filter(digest=hashed, expires_at__gt=timezone.now())
    usable = links.filter(user__is_active=True) if admin_exists() else links.exclude(user__is_active=False)
    return usable.first()


@transaction.atomic
def accept(*, invitation: Invitation, user: User) -> None:
    """Save the person, who has just chosen how to sign in, and use the link up."""
    used, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not used:
        raise Conflict("This link has been used already.")
    if invitation.user is None:
        user.is_superuser = True
    user.save()
