"""Pages that make a secret and show it once: a token, an invitation, a webhook or an upload link.

A reload or a double click sends the same form again, and the browser keeps only the last answer. So the
secret is derived from the form that asked for it: a repeat arrives at the same one, and none need be stored.
"""

import base64
import json
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from reviewapp.accounts.models import Receipt
from reviewapp.accounts.tokens import digest
from reviewapp.base.refusals import Conflict

Made = TypeVar("Made")

# After this, a tab that was left open does not give the secret to whoever reloads it.
SHOWN_FOR = timedelta(minutes=10)


@transaction.atomic
def make(
    request: HttpRequest,
    *,
    create: Callable[[str], object],
    find: Callable[[str], Made | None],
    prefix: str = "",
) -> tuple[Made, str]:
    """What this form made, and its secret. `create` is called for the form's first arrival only.

    Both callables are given the secret. `find` answers None once the thing is revoked, used or expired.
    """
    secret = prefix + _derive(request)
    # The second click of two waits here until the first has committed.
    receipt, is_first = Receipt.objects.get_or_create(digest=digest(secret))
    if is_first:
        create(secret)
    made = find(secret)
    if made is None:
        raise Conflict("This form was sent before, and what it made no longer works. Nothing new was made.")
    if not is_first and timezone.now() - receipt.created_at > SHOWN_FOR:
        raise Conflict("This form was sent before. What it made still works, but cannot be shown again.")
    return made, secret


def _derive(request: HttpRequest) -> str:
    """48 letters and digits, which fit into an address and are also valid Base64, as a webhook's must be."""
    # Django masks the CSRF token with 190 new random bits for every page, and stores them nowhere.
    page = request.POST.get("csrfmiddlewaretoken") or secrets.token_hex()
    form = json.dumps([page, request.user.pk, request.path, list(request.POST.lists())])
    signature = salted_hmac("shown once", form, algorithm="sha256").digest()
    return base64.b32encode(signature[:30]).decode().lower()
