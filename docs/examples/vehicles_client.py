"""A client of a vehicles project: verify photos, and collect the verdicts that people give later."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2


class Client:
    def __init__(self, address: str, project: str, token: str) -> None:
        self.http = httpx2.Client(
            base_url=f"{address}/api/v1/projects/{project}/verifications/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
        )

    def verify(self, photo: Path, *, key: str, **fields: str) -> dict[str, Any]:
        """`key` is your id for this request. After any failure, call again with the same one."""
        response = self.http.post(
            "?wait=30", files={"photo": photo.read_bytes()}, data=fields, headers={"Idempotency-Key": key}
        )
        while response.raise_for_status().status_code == 202:
            time.sleep(0.5)
            response = self.http.get(f"{response.json()['id']}/?wait=30")
        return dict(response.json())

    def changes(self, since: int) -> Iterator[tuple[list[dict[str, Any]], int]]:
        """Pages of changed verifications. Store each page's cursor once you have applied the page."""
        while True:
            page = self.http.get("changes/", params={"since": since}).raise_for_status().json()
            if not page["results"]:
                return
            yield page["results"], (since := page["next"])
