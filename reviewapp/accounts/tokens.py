"""API tokens. Only a hash is kept, so a token can be shown once and never again."""

import hashlib
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from reviewapp.accounts.models import Token, User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import rows
from reviewapp.base.refusals import Conflict

PREFIX = "wk_"
# Recording every use would turn each read into a write.
USE_RESOLUTION = timedelta(minutes=5)

# Every API request runs this, so it is prepared.
_USER = rows.Columns(User, "u")
_OWNER = f"""SELECT t.id, t.used_at, {_USER} FROM accounts_token t
             JOIN accounts_user u ON u.id = t.user_id WHERE t.digest = %s AND u.is_active"""


def digest(secret: str) -> str:
    """A fast hash is enough: these secrets are long and random, not passwords."""
    return hashlib.sha256(secret.encode()).hexdigest()


@transaction.atomic
def issue(*, user: User, name: str, secret: str = "", by: User | None = None) -> str:
    lock_active(user)
    secret = secret or PREFIX + secrets.token_urlsafe(32)
    Token.objects.create(user=user, name=name, digest=digest(secret))
    entries.record(AuditAction.TOKEN, f"Made the token “{name}” for {user.username}", by=by)
    return secret


@transaction.atomic
def revoke(*, token: Token, by: User | None) -> None:
    if Token.objects.filter(pk=token.pk).delete()[0]:
        entries.record(AuditAction.TOKEN, f"Revoked the token “{token.name}” of {token.user.username}", by=by)


def find(secret: str) -> Token | None:
    return Token.objects.filter(digest=digest(secret)).first()


def owner(secret: str) -> User | None:
    for token_id, used_at, *columns in rows.fetch(_OWNER, [digest(secret)]):
        now = timezone.now()
        if used_at is None or now - used_at > USE_RESOLUTION:
            Token.objects.filter(pk=token_id).update(used_at=now)
        return _USER.read(iter(columns))
    return None


def lock_active(user: User) -> None:
    """Keep the account switched on until this transaction ends, so that no credential outlives it."""
    if not User.objects.select_for_update(no_key=True).get(pk=user.pk).is_active:
        raise Conflict(f"{user.username} is switched off. An admin can switch them on under People.")
