from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.http import HttpRequest
from rest_framework.throttling import BaseThrottle

from reviewapp.accounts import invitations, tokens
from reviewapp.accounts.models import Invitation, User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags
from reviewapp.base.refusals import Refused


def signed_in(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def site_admin(request: HttpRequest) -> User:
    user = signed_in(request)
    if not user.is_superuser:
        raise PermissionDenied("Only an admin of the whole site can do this.")
    return user


def address(request: HttpRequest) -> str:
    """Where a request came from, behind the proxy if there is one."""
    return (BaseThrottle().get_ident(request) or "")[:100]  # type: ignore[arg-type]


def named(name: str) -> User | None:
    return User.objects.filter(username__iexact=User.normalize_username(name)).first()


@transaction.atomic
def add(*, name: str, is_admin: bool = False, by: User | None = None) -> User:
    """A new account, which has no password until its owner follows an invitation."""
    user = User(username=name, is_superuser=is_admin)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from error
    user.save()
    record_access(user, by=by)
    return user


def etag_of(user: User) -> str:
    return etags.of(user.is_superuser, user.is_active)


@transaction.atomic
def update(*, user: User, is_admin: bool, is_active: bool, etag: str = "", by: User | None = None) -> None:
    """People are switched off, never deleted: their decisions keep their name."""
    admins = list(invitations.admins().order_by("pk").select_for_update(no_key=True))
    user.refresh_from_db(from_queryset=User.objects.select_for_update(no_key=True))
    if (user.is_superuser, user.is_active) == (is_admin, is_active):
        return
    changed = entries.who_last(AuditAction.ROLE, starting=f"{user.username} is ")
    etags.check(etag, etag_of(user), f"{changed}{_access(user)}.")
    if admins == [user] and not (is_admin and is_active):
        raise Refused(f"{user.username} is the only admin with a password. Make someone else an admin first.")
    if user.is_active and not is_active:
        _end_access(user, by)
    elif is_active and not user.is_active:
        entries.record(AuditAction.ROLE, f"{user.username} is switched on again", by=by)
    user.is_superuser, user.is_active = is_admin, is_active
    user.save(update_fields=["is_superuser", "is_active", "times_switched_off"])
    record_access(user, by=by)


def _end_access(user: User, by: User | None) -> None:
    """For good: a lost laptop must stay locked out when its owner is switched on again."""
    user.times_switched_off += 1
    Invitation.objects.filter(user=user).delete()
    for token in user.tokens.all():
        tokens.revoke(token=token, by=by)


def record_access(user: User, *, by: User | None) -> None:
    entries.record(AuditAction.ROLE, _access(user), by=by)


def _access(user: User) -> str:
    standing = "an admin of the whole site" if user.is_superuser else "an ordinary account"
    if not user.is_active:
        return f"{user.username} is switched off ({standing})"
    return f"{user.username} is {standing}"


@transaction.atomic
def change_password(*, user: User, by: User | None) -> None:
    """A link that is still waiting ends too, since it would set the password again."""
    # Only this field: the account may have been switched off while the password was typed or hashed.
    user.save(update_fields=["password"])
    Invitation.objects.filter(user=user).delete()
    entries.record(AuditAction.PASSWORD, f"Changed the password of {user.username}", by=by)


@transaction.atomic
def choose_password(*, invitation: Invitation, user: User) -> None:
    """By a one-time link. The first admin's link also makes the account."""
    invitations.accept(invitation=invitation)
    if invitation.user is None:
        user.is_superuser = True
        user.save()
        record_access(user, by=user)
    else:
        user.save(update_fields=["password"])
    entries.record(AuditAction.PASSWORD, f"Set the password of {user.username} by a one-time link", by=user)
