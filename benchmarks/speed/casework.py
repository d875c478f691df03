"""Times every page and API call of the claims and vehicles workflows, in projects of several sizes.

python -m benchmarks.speed.casework [--items N ...] [--keep FOLDER] [--loop]
"""

import argparse
import secrets
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from itertools import count, groupby
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
from PIL import Image
from psycopg.rows import dict_row

from benchmarks import markdown
from benchmarks.speed import casework_claims, casework_vehicles, meter
from benchmarks.speed.casework_calls import API, CALLS, FACTS, Call, Facts
from benchmarks.speed.casework_cloning import Clone, unindexed
from benchmarks.speed.server import Server, patiently, running
from reviewapp.claims.demo import synthetic

FILLS = {"claims": casework_claims.fill, "vehicles": casework_vehicles.fill}
SAMPLES, SECONDS_A_CALL = 20, 1
# In a vehicles project, about one photo in 25 is waiting.
ITEMS_A_DECISION, MOST_DECISIONS = 25, 200
# The size at which a 12 MP photo is edited.
MASK = (1024, 768)
OPEN = "state IN ('queued', 'running')"
LOCKS = """SELECT FROM pg_locks JOIN pg_stat_activity USING (pid) JOIN pg_class c ON c.oid = relation
           WHERE usename = current_user AND c.relnamespace = 'public'::regnamespace"""
ADD_ADMIN = """
from reviewapp.accounts import models, people, tokens
admin = models.User.objects.filter(username="admin").first() or people.add(name="admin")
people.update(user=admin, is_admin=True, is_active=True)
admin.set_password({!r})
admin.save()
print(tokens.issue(user=admin, name="benchmark"))"""


def shell(server: Server, code: str) -> str:
    return server.command("shell", "--no-imports", "--command", code)


@contextmanager
def signed_in(server: Server) -> Iterator[httpx2.Client]:
    token = shell(server, ADD_ADMIN.format(password := secrets.token_urlsafe())).split()[-1]
    with httpx2.Client(base_url=server.url, timeout=300, trust_env=False) as client:
        client.get("/sign-in/")
        form = {"username": "admin", "password": password}
        client.post("/sign-in/", data=form, headers={"X-CSRFToken": client.cookies["walkaround_csrf"]})
        client.headers.update(
            {"Authorization": f"Bearer {token}", "X-CSRFToken": client.cookies["walkaround_csrf"]}
        )
        yield client


@contextmanager
def workers_paused(server: Server) -> Iterator[None]:
    """The filled items have no files, so no job may start on them."""
    (pool,) = server.children("celery")
    with server.database() as database:
        for _ in patiently("the workers to let go of their locks"):
            # The pool first, or it might start another.
            pool.suspend()
            for worker in (workers := [pool, *pool.children()]):
                worker.suspend()
            if not database.execute(LOCKS).rowcount:
                break
            for worker in workers:
                worker.resume()
        try:
            yield
        finally:
            database.execute(f"UPDATE training_job SET state = 'cancelled', finished_at = now() WHERE {OPEN}")
            for worker in workers:
                worker.resume()


def add_demos(server: Server) -> None:
    """Their real predictions, decisions and verifications are what the large projects are copied from."""
    shell(server, "; ".join(f"from reviewapp.{kind}.demo import seed; seed.add()" for kind in FILLS))
    with server.database() as database:
        for _ in patiently("the demos' jobs"):
            if not database.execute(f"SELECT FROM training_job WHERE {OPEN}").rowcount:
                return


def _runs(mask: np.ndarray) -> list[int]:
    """As a browser sends it."""
    values = Image.fromarray(mask).resize(MASK, Image.Resampling.NEAREST).tobytes()
    return [number for value, run in groupby(values) for number in (value, len(list(run)))]


class Run:
    def __init__(self, server: Server, client: httpx2.Client) -> None:
        self.client, self.database = client, server.database()
        self.serving = [*server.children("gunicorn"), *server.children("bin/postgres")]
        self.cells: defaultdict[str, list[str]] = defaultdict(list)
        self.numbers = count(time.time_ns())

    def ask(self, method: str, path: str, **options: Any) -> httpx2.Response:
        response = self.client.request(method, path, **options)
        # A page's form answers with a redirect, but so does a page that wants someone to sign in.
        if not (response.is_success or (method == "POST" and response.status_code == 302)):
            raise SystemExit(f"{method} {path}: {response.status_code} {response.text[:200]}")
        return response

    def time(self, name: str, operation: Callable[[], object], samples: int, seconds: float) -> None:
        operation()
        times, cpu = [], meter.cpu_seconds(self.serving)
        for _ in meter.bounded(samples, seconds):
            start = time.perf_counter()
            operation()
            times.append((time.perf_counter() - start) * 1000)
        cpu = (meter.cpu_seconds(self.serving) - cpu) * 1000 / len(times)
        cell = f"{statistics.median(times):,.0f} / {np.percentile(times, 95):,.0f} ({cpu:,.0f})"
        self.cells[name].append(cell)
        print(f"{name}: {cell} [n={len(times)}]", file=sys.stderr, flush=True)

    def project(self, kind: str, size: int, calls: Sequence[Call]) -> None:
        named = {"slug": f"{kind}-{size}", "size": size}
        facts = named | self.database.cursor(row_factory=dict_row).execute(FACTS[kind], named).fetchall()[0]
        car = next(synthetic.claims(1, seed=0))
        car.image.save(photo := BytesIO(), "JPEG")
        facts["photo"], api = photo.getvalue(), API.format(**facts)
        if kind == "claims":
            masks = {"parts": _runs(car.parts), "damage": _runs(car.damage)}
            verdict = {"label": "reviewed", "masks": masks | {"width": MASK[0], "height": MASK[1]}}
        else:
            link = self.ask("POST", f"{api}/capture-links/", json={"vehicle": "V-1"}).json()
            facts["secret"], verdict = link["url"].split("/")[-2], {"label": "approved"}
        self.review(kind, api, verdict, min(size // ITEMS_A_DECISION, MOST_DECISIONS))
        for call in calls:
            self.time(f"{kind.title()}: {call}", partial(self.make, call, facts), SAMPLES, SECONDS_A_CALL)

    def make(self, call: Call, facts: Facts) -> None:
        options = call.sends(facts, next(self.numbers)) if call.sends else {}
        self.ask("POST" if call.sends else "GET", call.path.format(**facts), **options)

    def review(self, kind: str, api: str, verdict: dict[str, Any], decisions: int) -> None:
        """Undoing it all leaves the queue as long as it was, for the next run."""
        decided = []

        def decide() -> None:
            decided.append(self.ask("POST", f"{api}/next/").json()["id"])
            self.ask("POST", f"/api/v1/items/{decided[-1]}/decisions/", json=verdict)

        def undo() -> None:
            self.ask("POST", f"/api/v1/items/{decided.pop()}/undo/")

        self.database.execute("DELETE FROM review_lease")
        self.time(f"{kind.title()}: next + decision", decide, decisions, 10)
        self.time(f"{kind.title()}: undo", undo, len(decided) - 1, 60)


def measure(home: Path, sizes: list[int], *, only_loop: bool) -> str:
    with running(home) as server, signed_in(server) as client, server.database() as database:
        filled = {slug for (slug,) in database.execute("SELECT slug FROM projects_project")}
        if missing := [(kind, size) for size in sizes for kind in FILLS if f"{kind}-{size}" not in filled]:
            add_demos(server)
        with workers_paused(server):
            if missing:
                with unindexed(database):
                    for kind, size in missing:
                        print(f"Filling {kind}-{size}", file=sys.stderr, flush=True)
                        FILLS[kind](
                            Clone(database, home, demo=f"demo-{kind}", slug=f"{kind}-{size}", size=size)
                        )
            run = Run(server, client)
            for size in sizes:
                for kind in FILLS:
                    run.project(kind, size, [] if only_loop else CALLS[kind])
    head = ["Median / p95 (the server's processor time), in ms", *(f"{size:,} items" for size in sizes)]
    return markdown.table(head, ([name, *cells] for name, cells in run.cells.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, nargs="+", default=[1000, 100_000, 1_000_000], metavar="N")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="a data folder to fill once and use again"
    )
    parser.add_argument("--loop", action="store_true", help="time only next + decision, and undo")
    asked = parser.parse_args()
    if min(asked.items) < 1000:
        parser.error("a project has at least 1,000 items")
    with tempfile.TemporaryDirectory() as scratch:
        print(
            measure((asked.keep or Path(scratch)).resolve(), sorted(set(asked.items)), only_loop=asked.loop)
        )


if __name__ == "__main__":
    main()
