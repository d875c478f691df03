"""API tokens. Only a hash is kept, so a token can be shown once and never again."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from reviewapp import rows
from reviewapp.accounts.models import Token, User

PREFIX = "wk_"
# Recording every use would turn each read into a write.
USE_RESOLUTION = timedelta(minutes=5)

_USER = rows.Columns(User, "u")
_OWNER = f"""SELECT t.id, t.used_at, {_USER} FROM accounts_token t
             JOIN accounts_user u ON u.id = t.user_id WHERE t.digest = %s AND u.is_active"""


def digest(secret: str) -> str:
    """A fast hash is enough: these secrets are long and random, not passwords."""
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(*, user: User, name: str, secret: str = "") -> str:
    secret = secret or PREFIX + secrets.token_urlsafe(32)
    Token.objects.create(user=user, name=name, digest=digest(secret))
    return secret


def find(secret: str) -> Token | None:
    return Token.objects.filter(digest=digest(secret)).first()


def owner(secret: str) -> User | None:
    for token_id, used_at, *columns in rows.fetch(_OWNER, [digest(secret)]):
        now = timezone.now()
        if used_at is None or now - used_at > USE_RESOLUTION:
            Token.objects.filter(pk=token_id).update(used_at=now)
        return _USER.read(iter(columns))
    return None
