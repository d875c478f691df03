"""Walkaround, as the benchmark drives it."""

import secrets
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from benchmarks.speed import meter
from benchmarks.speed.server import Server, patiently
from benchmarks.speed.tool import FILES_A_REQUEST, PAGE_SIZE, REVIEWERS, Client, Screen, expect

OPEN_JOBS = """SELECT p.slug, j.id FROM training_job j JOIN projects_project p ON p.id = j.project_id
               WHERE j.state IN ('queued', 'running')"""


def slug(size: int) -> str:
    return f"speed-{size}"


def api(size: int) -> str:
    return f"/api/v1/projects/{slug(size)}"


class Walkaround:
    name = "Walkaround"
    screen = Screen(image="img.rendering", key="1")

    def __init__(self, server: Server) -> None:
        """Call it once the projects are filled, so that the reviewers become members of them."""
        self.server = server
        self.database = server.database()
        password = secrets.token_urlsafe()
        token, *self._tokens = server.filling("add_people", REVIEWERS, password).split()
        self.admin = Client(server.url)
        self.admin.call("GET", "/sign-in/")
        self.submit("/sign-in/", username="admin", password=password)
        self.admin.headers["Authorization"] = f"Bearer {token}"

    def submit(self, path: str, **fields: object) -> None:
        """Send a page's form."""
        data = {"csrfmiddlewaretoken": self.admin.cookies["walkaround_csrf"], **fields}
        expect(f"The status of {path}", self.admin.post(path, data=data).status_code, 302)

    def cpu_seconds(self) -> float:
        return meter.cpu_seconds([*self.server.children("gunicorn"), *self.server.children("bin/postgres")])

    def rows(self, query: str, size: int) -> list[tuple[Any, ...]]:
        """`%s` in the query stands for the id of the project of this size."""
        (project,) = self.database.execute(
            "SELECT id FROM projects_project WHERE slug = %s", [slug(size)]
        ).fetchall()
        return self.database.execute(query, project).fetchall()

    def worker_seconds(self) -> float:
        return meter.cpu_seconds(self.server.children("celery"))

    def open_jobs(self) -> list[tuple[Any, ...]]:
        return self.database.execute(OPEN_JOBS).fetchall()

    def settle(self) -> None:
        for _ in patiently("the workers to stop"):
            before, jobs = self.worker_seconds(), self.open_jobs()
            for project, job in jobs:
                self.admin.call("POST", f"/api/v1/projects/{project}/jobs/{job}/cancel/")
            time.sleep(0.3)
            if not jobs and self.worker_seconds() - before < 0.03:
                return

    def finished(self, project_api: str, job: dict[str, Any]) -> dict[str, Any]:
        """The job's result, once it is done."""
        for _ in patiently(f"the {job['kind']} job"):
            job = self.admin.call("GET", f"{project_api}/jobs/{job['id']}/").json()
            if job["state"] not in ("queued", "running"):
                break
        expect(f"The {job['kind']} job {job['error']}", job["state"], "done")
        return dict(job["result"])

    def reviewer(self, number: int) -> Client:
        client = Client(self.server.url)
        client.headers["Authorization"] = f"Bearer {self._tokens[number]}"
        return client

    def take(self, client: Client, size: int) -> int:
        return int(client.call("POST", f"{api(size)}/next/").json()["id"])

    def decide(self, client: Client, item: int) -> None:
        client.call("POST", f"/api/v1/items/{item}/decisions/", json={"label": "ok"})

    def labelled(self, size: int) -> int:
        # The items themselves, not the tallies that the API reports.
        return int(
            self.rows("SELECT count(*) FROM projects_item WHERE project_id = %s AND label <> ''", size)[0][0]
        )

    def open_screen(self, page: Page, size: int) -> None:
        page.goto(f"{self.server.url}/projects/{slug(size)}/renderings/label/")

    def lowest_scores(self, size: int) -> list[float]:
        page = self.admin.call("GET", f"{api(size)}/items/", params={"order": "score", "size": PAGE_SIZE})
        return [item["p_defective"] for item in page.json()["results"]]

    def export_csv(self, size: int) -> str:
        return self.admin.call("GET", f"{api(size)}/export/").text

    def upload(self, size: int, files: Sequence[Path]) -> int:
        upload = str(uuid.uuid4())
        for start in range(0, len(files), FILES_A_REQUEST):
            batch = files[start:][:FILES_A_REQUEST]
            self.admin.call(
                "POST",
                f"{api(size)}/imports/",
                data={"upload": upload, "more": True, "paths": [f"uploaded/side/{f.name}" for f in batch]},
                files=[("files", (file.name, file.read_bytes())) for file in batch],
            )
        job = self.admin.call("POST", f"{api(size)}/imports/", files={"upload": (None, upload)}).json()
        return int(self.finished(api(size), job)["added"])
