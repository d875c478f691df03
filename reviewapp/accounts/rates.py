"""Limits on how often requests may be sent. Counts live in the database, so all web processes share them."""

import time
from typing import Any

from django.db import connection
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from reviewapp.accounts.models import Rate


class PerMinute(BaseThrottle):
    limit: int

    def sender(self, request: Request) -> str | None:
        """Whose count this request adds to, if anyone's."""
        raise NotImplementedError

    def allow_request(self, request: Request, view: Any) -> bool:
        if (sender := self.sender(request)) is None:
            return True
        minute = int(time.time() // 60)
        with connection.cursor() as cursor:
            cursor.execute(
                """INSERT INTO accounts_rate AS rate (sender, minute, count) VALUES (%s, %s, 1)
                   ON CONFLICT (sender) DO UPDATE SET minute = excluded.minute,
                       count = CASE WHEN rate.minute = excluded.minute THEN rate.count + 1 ELSE 1 END
                   RETURNING count""",
                [sender, minute],
            )
            (count,) = cursor.fetchone()
        if count == 1:
            Rate.objects.filter(minute__lt=minute - 1).delete()
        return bool(count <= self.limit)

    def wait(self) -> float:
        return 60 - time.time() % 60


class Uploads(PerMinute):
    limit = 3000

    def sender(self, request: Request) -> str | None:
        return f"account {request.user.pk}" if request.method == "POST" else None


class DriverLinks(PerMinute):
    # Many phones share one address on a mobile network.
    limit = 120

    def sender(self, request: Request) -> str:
        return f"address {self.get_ident(request)}"[:100]


class SignOns(PerMinute):
    """Each one makes us call the provider. A whole office may share an address."""

    limit = 120

    def sender(self, request: Request) -> str:
        return f"sign-on {self.get_ident(request)}"[:100]
