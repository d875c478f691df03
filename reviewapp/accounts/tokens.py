"""API tokens. Only a hash is kept, so a token can be shown once and never again."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from reviewapp.accounts.models import Token, User

# Recording every use would turn each read into a write.
USE_RESOLUTION = timedelta(minutes=5)


def digest(secret: str) -> str:
    """A fast hash is enough: these secrets are 256 random bits, not passwords."""
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(*, user: User, name: str) -> str:
    secret = f"wk_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, name=name, digest=digest(secret))
    return secret


def owner(secret: str) -> User | None:
    # Every request comes through here, and the ORM takes longer to write a query than PostgreSQL to run it.
    query = """SELECT u.*, t.id AS token_id, t.used_at FROM accounts_token t
               JOIN accounts_user u ON u.id = t.user_id WHERE t.digest = %s AND u.is_active"""
    for user in User.objects.raw(query, [digest(secret)]):
        now = timezone.now()
        if user.used_at is None or now - user.used_at > USE_RESOLUTION:  # type: ignore[attr-defined]
            Token.objects.filter(pk=user.token_id).update(used_at=now)  # type: ignore[attr-defined]
        return user
    return None
