"""The people and systems who go on working through it all, and write down what is acknowledged."""

import hashlib
import random
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

from benchmarks.faults import samples
from benchmarks.faults.callers import Answers, Caller, Forbidden
from benchmarks.faults.ledger import Decided, Ledger, Sent
from benchmarks.faults.server import Server

PROJECTS = RENDERINGS, CLAIMS, VEHICLES = "renderings", "claims", "vehicles"
REVIEWERS = 3
FIRST_IMAGES, IMAGES_AN_UPLOAD = 40, 6
UNDONE_SHARE = 0.15
# A kill seldom falls between a commit and its answer, so some answers are treated as lost.
RESENT_SHARE = 0.1


class Crowd:
    def __init__(self, server: Server, seed: int) -> None:
        self.ledger, self.answers = Ledger(), Answers()
        self._chance, self._over = random.Random(seed), threading.Event()
        self._running: list[Future[None]] = []
        self._truth: dict[str, str] = {}
        self._imports: dict[str, int] = {}
        self._views, self._photos = samples.side_views(seed), samples.claim_photos(seed)
        self._cars = samples.drivers_photos()
        token = server.installation.token
        self.admin = Caller(server.url, token("admin", "admin"), self.answers)
        for kind in PROJECTS:
            self.admin("POST", "projects/", json={"slug": kind, "kind": kind})
        self._reviewers = [
            Caller(server.url, token(f"reviewer{number}", "qa", RENDERINGS), self.answers)
            for number in range(REVIEWERS)
        ]

    @contextmanager
    def working(self) -> Iterator[None]:
        """When the block ends, each of them finishes what they had begun."""
        self._upload(FIRST_IMAGES)
        routines: list[tuple[float, Callable[[], None]]] = [
            *((1.5, partial(self._review, reviewer)) for reviewer in self._reviewers),
            (4, partial(self._upload, IMAGES_AN_UPLOAD)),
            (30, self._claim),
            (15, self._verify),
            (5, self._retrain),
            (2, self._visit),
        ]
        with ThreadPoolExecutor(len(routines)) as threads:
            self._running = [threads.submit(self._repeat, *routine) for routine in routines]
            try:
                yield
            except BaseException:
                self.answers.abandoned.set()
                raise
            finally:
                self._over.set()
        self.raise_any_trouble()

    def raise_any_trouble(self) -> None:
        for routine in self._running:
            if routine.done():
                routine.result()

    def restart_failed_imports(self) -> int:
        """By their ids alone, so that the files have to be those that the server kept."""
        jobs = f"projects/{RENDERINGS}/jobs"
        failed = [
            upload
            for upload, job in self._imports.items()
            if self.admin("GET", f"{jobs}/{job}/")["state"] == "failed"
        ]
        for upload in failed:
            self.admin("POST", f"projects/{RENDERINGS}/imports/", files={"upload": (None, upload)})
        return len(failed)

    def _repeat(self, seconds: float, act: Callable[[], None]) -> None:
        while not self._over.wait(self._chance.uniform(0.5, 1.5) * seconds):
            act()

    def _send(self, caller: Caller, path: str, **options: Any) -> Any:
        answer = caller("POST", path, **options)
        if self._chance.random() < RESENT_SHARE:
            caller("POST", path, **options)
        return answer

    def _decide(self, caller: Caller, item: int, label: str) -> None:
        """An empty label is an undo."""
        key, action = uuid.uuid4().hex, "label" if label else "undo"
        path = f"items/{item}/{'decisions' if label else 'undo'}/"
        answer = self._send(caller, path, json={"label": label, "key": key})
        self.ledger.decisions.append(Decided(id=answer["id"], item=item, key=key, action=action, label=label))

    def _acknowledged(self, project: str, name: str, data: bytes) -> None:
        self.ledger.uploads.append(Sent(project=project, name=name, sha256=hashlib.sha256(data).hexdigest()))

    def _review(self, reviewer: Caller) -> None:
        if item := reviewer("POST", f"projects/{RENDERINGS}/next/"):
            # A database crash may forget a lease. Two people then get the item, and the second is refused.
            with suppress(Forbidden):
                self._decide(reviewer, item["id"], self._truth[item["file"]])
                if self._chance.random() < UNDONE_SHARE:
                    self._decide(reviewer, item["id"], "")

    def _upload(self, count: int) -> None:
        """In two requests, as the Import page sends a large folder."""
        upload, views = str(uuid.uuid4()), list(islice(self._views, count))
        self._truth |= {view.name: view.truth for view in views}
        for more, part in ((True, views[::2]), (False, views[1::2])):
            fields = {"upload": upload, "more": more, "paths": [view.name for view in part]}
            request = {"data": fields, "files": [("files", ("image.jpg", view.data)) for view in part]}
            job = self._send(self.admin, f"projects/{RENDERINGS}/imports/", **request)
            for view in part:
                self._acknowledged(RENDERINGS, view.name, view.data)
        self._imports[upload] = job["id"]

    def _claim(self) -> None:
        photo = next(self._photos)
        request = {"data": {"reference": photo.truth}, "files": {"photos": (photo.name, photo.data)}}
        self._send(self.admin, f"projects/{CLAIMS}/claims/", **request)
        self._acknowledged(CLAIMS, f"{photo.truth}/{photo.name}", photo.data)

    def _verify(self) -> None:
        car = next(self._cars)
        fields = {"vehicle": car.name, "plate": car.truth, "idempotency_key": car.name}
        request = {"data": fields, "files": {"photo": ("car.jpg", car.data)}}
        self._send(self.admin, f"projects/{VEHICLES}/verifications/", **request)
        self._acknowledged(VEHICLES, car.name, car.data)
        if self._chance.random() < 0.5 and (item := self.admin("POST", f"projects/{VEHICLES}/next/")):
            self._decide(self.admin, item["id"], "approved")

    def _retrain(self) -> None:
        self.admin("POST", f"projects/{RENDERINGS}/train/")
        self.ledger.versions |= {each["id"] for each in self.admin("GET", f"projects/{RENDERINGS}/versions/")}

    def _visit(self) -> None:
        # The session is looked up in a middleware, before any view.
        self.admin.once("GET", "/", headers={"Cookie": f"walkaround_session={'a' * 32}"})
