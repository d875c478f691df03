"""Sends a request until it is answered for good, as the browser's outbox does."""

import threading
from collections import Counter
from typing import Any

import httpx2

from benchmarks.faults.installation import until
from benchmarks.faults.ledger import Finding
from benchmarks.speed.tool import Client, WrongResult

RETRY_SECONDS = 0.75


class Forbidden(WrongResult):
    """A 403."""


class Answers:
    """Every answer that anyone got."""

    def __init__(self) -> None:
        self._statuses: list[int] = []
        self._bare: list[str] = []
        # Set when the run breaks off, so that nobody goes on retrying.
        self.abandoned = threading.Event()

    def note(self, response: httpx2.Response | None) -> None:
        self._statuses.append(response.status_code if response else 0)
        if response and response.is_server_error and not _explains(response):
            self._bare.append(f"{response.request.method} {response.url.path}: {response.status_code}")

    def statuses(self) -> Counter[int]:
        """0 stands for a connection that was refused or broke."""
        return Counter(self._statuses)

    def finding(self) -> Finding:
        failures = sum(status >= 500 for status in self._statuses)
        promise = "A failed request gets 503 or 507, a reason and Retry-After"
        return Finding(promise=promise, checked=failures, breaches=self._bare)


def _explains(response: httpx2.Response) -> bool:
    reason = "disk is full" if response.status_code == 507 else "is not answering"
    return (
        response.status_code in (503, 507) and "Retry-After" in response.headers and reason in response.text
    )


class Caller:
    def __init__(self, url: str, token: str, answers: Answers) -> None:
        self._client, self._answers = Client(url), answers
        self._client.headers["Authorization"] = f"Bearer {token}"

    def __call__(self, method: str, path: str, **options: Any) -> Any:
        response = until(f"{method} {path}", lambda: self.once(method, f"/api/v1/{path}", **options))
        if not response.is_success:
            kind = Forbidden if response.status_code == 403 else WrongResult
            raise kind(f"{method} {path}: {response.status_code} {response.text[:200]}")
        return response.json() if response.content else None

    def once(self, method: str, path: str, **options: Any) -> httpx2.Response | None:
        """None if the same request may succeed later."""
        try:
            response = self._client.request(method, path, **options)
        except httpx2.TransportError:
            response = None
        self._answers.note(response)
        if response is None or response.is_server_error:
            if self._answers.abandoned.wait(RETRY_SECONDS):
                raise WrongResult("The run broke off.")
            return None
        return response
