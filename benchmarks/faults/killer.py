"""Sends SIGKILL to the run's own `serve` and to its descendants, and never to anything else."""

import random
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.faults.installation import until
from benchmarks.faults.server import Server

SERVE = "serve"
# Each is a word in the command line of a child of `serve`, and after a slash, how its child's name begins.
TARGETS = {
    "web master": "gunicorn",
    "web process": "gunicorn/",
    "pool of workers": "celeryworkers",
    "click worker": "celeryworkers/worker-click",
    "verify worker": "celeryworkers/worker-verify",
    "quick worker": "celeryworkers/worker-quick",
    "long worker": "celeryworkers/worker-long",
    "postmaster": "postgres -D",
    "PostgreSQL process": "postgres -D/",
}
DECK = [SERVE, *Counter(dict(zip(TARGETS, [2, 4, 1, 1, 2, 4, 4, 4, 3], strict=True))).elements()]
# Left to chance, most kills of a worker would find it idle.
AIMS = {"long worker": "train", "quick worker": "import", "verify worker": "verify"}
AIMING_SECONDS = 6
PAUSE_SECONDS = 3

_RUNNING = """SELECT DISTINCT kind FROM training_job
              WHERE state = 'running' AND heartbeat_at > now() - interval '1 second'"""


class Killer:
    def __init__(self, server: Server, seed: int) -> None:
        self._server, self._chance = server, random.Random(seed)
        self._deck: list[str] = []
        self.kills: Counter[str] = Counter()
        # Kills of a job's worker, of the database or of everything, by the kind of job under way.
        self.hits: Counter[str] = Counter()

    def strike(self) -> None:
        self._deck = self._deck or self._chance.sample(DECK, len(DECK))
        target, pause, choice = self._deck.pop(), self._chance.random(), self._chance.random()
        time.sleep(pause * PAUSE_SECONDS)
        if target == SERVE:
            running = self._running()
            self._server.kill()
            self._server.start()
        else:
            (running,) = until(f"a {target} to kill", lambda: self._kill(target, choice))
        self.kills[target] += 1
        if target in AIMS:
            self.hits.update(running & {AIMS[target]})
        elif target == SERVE or "postgres" in TARGETS[target]:
            self.hits.update(running)

    def _kill(self, target: str, choice: float) -> tuple[set[str]] | None:
        """The kinds of job that were running, if there was such a process to kill."""
        word, below, name = TARGETS[target].partition("/")
        with suppress(psutil.NoSuchProcess):
            found = self._server.children(word)
            if below:
                found = [child for parent in found for child in parent.children()]
                found = [child for child in found if child.name().startswith(name)]
            if found:
                running = self._running(AIMS.get(target))
                # psutil refuses if the number has gone to another process meanwhile.
                found[int(choice * len(found))].kill()
                return (running,)
        return None

    def _running(self, wanted: str | None = None) -> set[str]:
        deadline = time.monotonic() + AIMING_SECONDS
        while True:
            kinds = {kind for (kind,) in self._server.query(_RUNNING) or []}
            if wanted is None or wanted in kinds or time.monotonic() > deadline:
                return kinds
            time.sleep(0.05)
