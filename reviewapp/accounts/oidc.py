"""Talks to the OpenID Connect provider. Authlib checks state, nonce, signature, issuer and audience."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import requests
from authlib.integrations.django_client import DjangoOAuth2App, OAuth, OAuthError
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from reviewapp.base.names import is_printable
from reviewapp.base.refusals import Refused

TIMEOUT_SECONDS = 5
# How long ago someone who connects an identity may have signed on at the provider.
MAX_AGE_SECONDS = 120
# What Authlib allows for the difference between two clocks.
LEEWAY_SECONDS = 120


@dataclass(frozen=True)
class Person:
    """Whom the provider vouches for. The name is only a suggestion: people can often choose it there."""

    issuer: str
    subject: str
    name: str
    known_as: str


class Trouble(Refused):
    """The message is for the person, and `cause` for the audit log."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


def _client() -> DjangoOAuth2App:
    """Made anew each time, so that we notice a provider that is down before sending anyone there."""
    return OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        issuer=settings.OIDC_ISSUER,
        server_metadata_url=f"{settings.OIDC_ISSUER.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid profile email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


@contextmanager
def _plain_words() -> Iterator[None]:
    try:
        yield
    except requests.RequestException as error:
        advice = "The sign-on provider is not answering. Try again in a few minutes."
        raise Trouble(advice, f"{type(error).__name__}: {error}") from error
    except Exception as error:
        # Authlib lets a malformed answer out as whatever error it happens to cause.
        advice = "The sign-on provider's answer could not be accepted. An admin finds why in the audit log."
        if isinstance(error, OAuthError) and error.error == "access_denied":
            advice = "The sign-on provider did not let you in."
        raise Trouble(advice, f"{type(error).__name__}: {error}") from error


def begin(request: HttpRequest, purpose: Mapping[str, Any], *, afresh: bool = False) -> str:
    """The provider's address to send this browser to. `purpose` is kept with the state until it is back.

    With `afresh`, a session that the browser already has there will not do.
    """
    parameters = {"prompt": "login", "max_age": str(MAX_AGE_SECONDS)} if afresh else {}
    client, back = _client(), request.build_absolute_uri(reverse("sso_callback"))
    with _plain_words():
        asked = client.create_authorization_url(back, **parameters)
    client.save_authorize_data(request, redirect_uri=back, purpose=purpose, **asked)
    return str(asked["url"])


def purpose(request: HttpRequest) -> dict[str, Any] | None:
    """None unless this browser began the sign-on that it is returning from."""
    kept = _client().framework.get_state_data(request.session, request.GET.get("state"))
    return kept["purpose"] if kept else None


def finish(request: HttpRequest, *, afresh: bool) -> Person:
    client = _client()
    with _plain_words():
        token = client.authorize_access_token(request)
        # Authlib puts the claims there once it has checked the ID token, and only then.
        claims = token["userinfo"] if "id_token" in token else {}
        if not (subject := _text(claims.get("sub"))):
            raise ValueError("there is no ID token with a usable subject")
        signed_on_at = claims.get("auth_time")
        if not _names(claims) and "userinfo_endpoint" in client.server_metadata:
            claims = client.userinfo(token=token)
    if afresh:
        _require_recent(signed_on_at)
    names = _names(claims) or [subject]
    return Person(settings.OIDC_ISSUER, subject, name=names[0], known_as=names[-1])


def _require_recent(signed_on_at: object) -> None:
    """Asking is not enough: a provider may ignore the request, and the browser can remove it on the way."""
    if not isinstance(signed_on_at, int | float):
        advice = "The sign-on provider did not say when you signed on. An admin finds more in the audit log."
        raise Trouble(advice, "the ID token has no auth_time, although max_age was sent")
    age = time.time() - signed_on_at
    if not -LEEWAY_SECONDS <= age <= MAX_AGE_SECONDS + LEEWAY_SECONDS:
        advice = "The sign-on provider did not ask you to sign on afresh. Sign out there, and try again."
        raise Trouble(advice, f"auth_time is {age:,.0f} s old, and max_age is {MAX_AGE_SECONDS} s")


def _names(claims: Mapping[str, Any]) -> list[str]:
    return [name for claim in ("preferred_username", "email") if (name := _text(claims.get(claim)))]


def _text(claim: object) -> str:
    return claim if isinstance(claim, str) and len(claim) <= 255 and is_printable(claim) else ""
