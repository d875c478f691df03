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
    try:
        token = Token.objects.select_related("user").get(digest=digest(secret))
    except Token.DoesNotExist:
        return None
    if not token.user.is_active:
        return None
    now = timezone.now()
    if token.used_at is None or now - token.used_at > USE_RESOLUTION:
        Token.objects.filter(pk=token.pk).update(used_at=now)
    return token.user
