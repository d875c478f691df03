"""Limits on sign-ins and on other requests. Counts live in the database, so all web processes share them."""

import time
from datetime import timedelta
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from ml import memory_budget
from reviewapp.accounts.models import Rate, SignInAttempt
from reviewapp.base import rows

WINDOW = timedelta(minutes=15)
# The tightest limit is on the pair, so that a stranger's few guesses do not lock the owner out.
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 50
PER_NAME = 50
TOO_MANY = f"Too many attempts. Try again in {WINDOW.seconds // 60} minutes."


def admit(*, username: str, address: str) -> bool:
    """Count an attempt before its password is checked, so that parallel guesses count too."""
    now = timezone.now()
    SignInAttempt.objects.filter(at__lt=now - WINDOW).delete()
    attempt = SignInAttempt.objects.create(username=username.lower()[:150], address=address[:100], at=now)
    name, place = Q(username=attempt.username), Q(address=attempt.address)
    seen = SignInAttempt.objects.filter(name | place).aggregate(
        pair=Count("pk", filter=name & place), name=Count("pk", filter=name), place=Count("pk", filter=place)
    )
    if seen["pair"] <= PER_NAME_AND_ADDRESS and seen["name"] <= PER_NAME and seen["place"] <= PER_ADDRESS:
        return True
    attempt.delete()
    return False


def forgive(*, username: str, address: str) -> None:
    SignInAttempt.objects.filter(username=username.lower(), address=address[:100]).delete()


class PerMinute(BaseThrottle):
    limit: int

    def sender(self, request: Request) -> str | None:
        """Whose count this request adds to, if anyone's."""
        raise NotImplementedError

    def allow_request(self, request: Request, view: Any) -> bool:
        # A request that has waited for its turn at large files was counted before it waited.
        if memory_budget.is_admitted() or (sender := self.sender(request)) is None:
            return True
        minute = int(time.time() // 60)
        # The ORM's upsert can only overwrite a count, not add to it.
        [(count,)] = rows.execute(
            """INSERT INTO accounts_rate AS rate (sender, minute, count) VALUES (%s, %s, 1)
               ON CONFLICT (sender) DO UPDATE SET minute = excluded.minute,
                   count = CASE WHEN rate.minute = excluded.minute THEN rate.count + 1 ELSE 1 END
               RETURNING count""",
            [sender, minute],
        )
        if count == 1:
            Rate.objects.filter(minute__lt=minute - 1).delete()
        return bool(count <= self.limit)

    def wait(self) -> float:
        return 60 - time.time() % 60


class Uploads(PerMinute):
    limit = 3000

    def sender(self, request: Request) -> str | None:
        return f"account {request.user.pk}" if request.method == "POST" else None


class UploadLinks(PerMinute):
    # Many phones share one address on a mobile network.
    limit = 120

    def sender(self, request: Request) -> str:
        return f"address {self.get_ident(request)}"[:100]


class SignOns(PerMinute):
    """Each one makes us call the provider. A whole office may share an address."""

    limit = 120

    def sender(self, request: Request) -> str:
        return f"sign-on {self.get_ident(request)}"[:100]
