"""What the benchmark needs from a labelling tool, and the HTTP client that it uses for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import httpx2
from playwright.sync_api import Page

PAGE_SIZE = 30
REVIEWERS = 8
FILES_A_REQUEST = 100


class WrongResult(Exception):
    """The tool did not do the work that was timed, so the time means nothing."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongResult(f"{what}: found {found!r}, expected {wanted!r}")


class Client(httpx2.Client):
    """One person's kept-alive connection."""

    def __init__(self, url: str) -> None:
        super().__init__(base_url=url, timeout=300, trust_env=False)

    def call(self, method: str, path: str, **options: Any) -> httpx2.Response:
        response = self.request(method, path, **options)
        if not response.is_success:
            raise WrongResult(f"{method} {path}: {response.status_code} {response.text[:200]}")
        return response


@dataclass(frozen=True)
class Screen:
    """A labelling screen: where its image is, and the key that saves a label and moves on."""

    image: str
    key: str


class Tool(Protocol):
    """Each tool has one project of each size, whose items all have predictions; `size` names it."""

    name: str
    screen: Screen
    admin: Client

    def cpu_seconds(self) -> float: ...
    def settle(self) -> None:
        """Stop background work, so that it does not spill into the next measurement."""

    def reviewer(self, number: int) -> Client: ...
    def take(self, client: Client, size: int) -> int: ...
    def decide(self, client: Client, item: int) -> None: ...
    def labelled(self, size: int) -> int: ...
    def open_screen(self, page: Page, size: int) -> None: ...
    def lowest_scores(self, size: int) -> list[float]: ...
    def export_csv(self, size: int) -> str: ...
    def upload(self, size: int, files: Sequence[Path]) -> int:
        """Returns the number of new items, once they exist."""
