from typing import Any

from drf_spectacular.authentication import SessionScheme
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import SessionAuthentication, TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from reviewapp.accounts import tokens
from reviewapp.accounts.models import User


class BearerToken(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, None]:
        user = tokens.owner(key)
        if user is None:
            raise AuthenticationFailed("This token is unknown or has been revoked.")
        return user, None


class BearerTokenScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: object) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class BrowserSession(SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        found = super().authenticate(request)
        # A page left open must not save its work under the name of whoever signed in next.
        expected = request.headers.get("Walkaround-User")
        if found and expected not in (None, str(found[0].pk)):
            raise AuthenticationFailed("Someone else has signed in since this page was opened.")
        return found


class BrowserSessionScheme(SessionScheme):
    target_class = "reviewapp.accounts.authentication.BrowserSession"
