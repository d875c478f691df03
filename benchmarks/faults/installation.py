"""The real program on a data folder of its own, untouched by the caller's settings."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import platformdirs

from benchmarks.speed.tool import WrongResult
from reviewapp.base.postgres.tether import CODE_ROOT

PROGRAM = [sys.executable, str(CODE_ROOT / "manage.py")]
PATIENCE_SECONDS = 600

T = TypeVar("T")


def until(what: str, found: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := found()):
        if time.monotonic() > deadline:
            raise WrongResult(f"Gave up waiting for {what}")
        time.sleep(0.25)
    return result


@dataclass(frozen=True)
class Installation:
    home: Path
    variables: Mapping[str, str] = field(default_factory=dict)

    def start(self, *arguments: str, log: Path) -> subprocess.Popen[bytes]:
        with log.open("ab") as output:
            return subprocess.Popen(
                [*PROGRAM, *arguments], env=self._environment(), stdout=output, stderr=output
            )

    def command(self, *arguments: object) -> str:
        words = [*PROGRAM, *map(str, arguments)]
        done = subprocess.run(words, env=self._environment(), capture_output=True, text=True)
        if done.returncode:
            raise WrongResult(f"walkaround {arguments[0]} failed: {done.stderr}")
        return done.stdout

    def token(self, name: str, role: str, project: str = "") -> str:
        return self.command("adduser", name, f"--role={role}", f"--project={project}", "--token").split()[-1]

    def _environment(self) -> dict[str, str]:
        # Nothing of the caller's may lead a run into their own database or bucket, or through their proxy.
        theirs = ("WALKAROUND_", "DATABASE_URL", "CELERY_", "AWS_", "PG")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        weights = (
            os.environ.get("WALKAROUND_WEIGHTS") or platformdirs.user_cache_path("walkaround") / "weights"
        )
        ours = {
            "WALKAROUND_HOME": str(self.home),
            "WALKAROUND_WEIGHTS": str(weights),
            "no_proxy": "127.0.0.1",
        }
        return kept | ours | dict(self.variables)
