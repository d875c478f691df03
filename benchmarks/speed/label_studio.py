"""Label Studio Community, set up for the same job: ok or defective, the most uncertain image first."""

import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import Page

from benchmarks.speed import meter
from benchmarks.speed.tool import FILES_A_REQUEST, PAGE_SIZE, Client, Screen, WrongResult

# It makes accounts with this password, so measure a Label Studio that holds nothing else.
PASSWORD = "only-for-the-speed-benchmark"
VERSION = "benchmark"
TASKS_A_REQUEST = 5000
INTERFACE = """<View>
  <Image name="rendering" value="$image"/>
  <Choices name="label" toName="rendering" choice="single-radio" showInline="true">
    <Choice value="ok"/><Choice value="defective"/>
  </Choices>
</View>"""


def _result(label: str) -> list[dict[str, Any]]:
    return [{"type": "choices", "from_name": "label", "to_name": "rendering", "value": {"choices": [label]}}]


class LabelStudio:
    name = "Label Studio"
    # The prediction is selected already, so one chord accepts it and moves on.
    screen = Screen(image=".lsf-main-view img", key="Control+Enter")

    def __init__(self, url: str, pids: Sequence[int]) -> None:
        self.url = url
        self.processes = [psutil.Process(pid) for pid in pids]
        self.admin = self._account("admin")
        self.projects: dict[int, int] = {}
        self.views: dict[int, int] = {}

    def _account(self, name: str) -> Client:
        client = Client(self.url)
        for form in ("/user/login/", "/user/signup/"):
            client.call("GET", form)
            fields = {"email": f"{name}@speed.example", "password": PASSWORD, "persist_session": "on"}
            fields["csrfmiddlewaretoken"] = client.cookies["csrftoken"]
            if client.post(form, data=fields).is_redirect:
                return client
        raise WrongResult(f"Label Studio let {name} neither sign in nor sign up")

    def fill(self, size: int, pictures: Sequence[Path]) -> None:
        """A project from an earlier run is used again, because a large one takes minutes to import."""
        title = f"speed {size}"
        found = self.admin.call("GET", "/api/projects/", params={"title": title, "include": "id,title"})
        earlier = [project["id"] for project in found.json()["results"] if project["title"] == title]
        self.projects[size] = earlier[0] if earlier else self._create(title, size, pictures)
        view = {"project": self.projects[size], "data": {"ordering": ["tasks:predictions_score"]}}
        views = self.admin.call("GET", "/api/dm/views/", params={"project": self.projects[size]}).json()
        # The first tab stays unsorted: the labelling screen starts from it.
        for missing in [view | {"data": {}}, view][len(views) :]:
            views.append(self.admin.call("POST", "/api/dm/views/", json=missing).json())
        self.views[size] = views[1]["id"]

    def _create(self, title: str, size: int, pictures: Sequence[Path]) -> int:
        print(f"Importing {size:,} items into Label Studio", file=sys.stderr)
        holder = self._new_project("pictures")
        self._send(holder, pictures)
        query = {"exportType": "JSON", "download_all_tasks": "true"}
        uploaded = self.admin.call("GET", f"/api/projects/{holder}/export", params=query).json()
        project, chance = self._new_project("unfinished"), random.Random(0)
        for start in range(0, size, TASKS_A_REQUEST):
            tasks = [
                {
                    "data": uploaded[number % len(uploaded)]["data"],
                    "predictions": [
                        {"model_version": VERSION, "score": chance.uniform(0.5, 1), "result": _result("ok")}
                    ],
                }
                for number in range(start, min(start + TASKS_A_REQUEST, size))
            ]
            self.admin.call("POST", f"/api/projects/{project}/import", json=tasks)
        self.admin.call("PATCH", f"/api/projects/{project}/", json={"title": title, "model_version": VERSION})
        return project

    def _new_project(self, title: str) -> int:
        settings = {"title": title, "label_config": INTERFACE, "sampling": "Uncertainty sampling"}
        return int(self.admin.call("POST", "/api/projects/", json=settings).json()["id"])

    def _send(self, project: int, files: Sequence[Path]) -> int:
        added = 0
        for start in range(0, len(files), FILES_A_REQUEST):
            parts = {file.name: (file.name, file.read_bytes()) for file in files[start:][:FILES_A_REQUEST]}
            answer = self.admin.call("POST", f"/api/projects/{project}/import", files=parts)
            added += answer.json()["task_count"]
        return added

    def cpu_seconds(self) -> float:
        return meter.cpu_seconds(self.processes)

    def settle(self) -> None:
        """The Community edition does all of its work inside requests."""

    def reviewer(self, number: int) -> Client:
        return self._account(f"reviewer{number}")

    def take(self, client: Client, size: int) -> int:
        return int(client.call("GET", f"/api/projects/{self.projects[size]}/next/").json()["id"])

    def decide(self, client: Client, item: int) -> None:
        client.call("POST", f"/api/tasks/{item}/annotations/", json={"result": _result("ok")})

    def labelled(self, size: int) -> int:
        project = self.admin.call("GET", f"/api/projects/{self.projects[size]}/").json()
        return int(project["num_tasks_with_annotations"])

    def open_screen(self, page: Page, size: int) -> None:
        page.goto(f"{self.url}/projects/{self.projects[size]}/data")
        page.get_by_text("Label All Tasks").click()

    def lowest_scores(self, size: int) -> list[float]:
        query = {"project": self.projects[size], "view": self.views[size], "page": 1, "page_size": PAGE_SIZE}
        tasks = self.admin.call("GET", "/api/tasks", params=query).json()["tasks"]
        return [task["predictions_score"] for task in tasks]

    def export_csv(self, size: int) -> str:
        query = {"exportType": "CSV", "download_all_tasks": "true"}
        return self.admin.call("GET", f"/api/projects/{self.projects[size]}/export", params=query).text

    def upload(self, size: int, files: Sequence[Path]) -> int:
        """Into an empty project, its best case, which leaves the others fit for the next run."""
        return self._send(self._new_project("uploads"), files)
