"""Chooses and runs pg_dump and pg_restore, of which a machine may have several versions."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.db import connection

from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import binaries

# By how a dump starts, the first version of pg_restore that reads it.
_FIRST_READER = {b"PGDMP\x01\x0f": 16, b"PGDMP\x01\x10": 17}


def server_version() -> int:
    return int(connection.pg_version // 10000)  # type: ignore[attr-defined]


def pg_dump() -> Path:
    """The oldest pg_dump that can read the server: a dump may need a pg_restore that is just as new."""
    needed = server_version()
    found = _at_least(needed, "pg_dump", f"The server is PostgreSQL {needed}")
    return found[min(found)]


def pg_restore(dump: Path) -> Path:
    with dump.open("rb") as file:
        needed = _FIRST_READER.get(file.read(7), binaries.OLDEST_VERSION)
    found = _at_least(needed, "pg_restore", f"The backup is in the format of PostgreSQL {needed}")
    return found[max(found)]


def _at_least(needed: int, program: str, why: str) -> dict[int, Path]:
    installed = binaries.clients(program)
    if found := {version: path for version, path in installed.items() if version >= needed}:
        return found
    raise SetupError(
        f"{why}, so {program} {needed} or newer is needed ({binaries.found(installed)}). "
        "Install PostgreSQL's client programs of that version, or put their folder on PATH."
    )


@contextmanager
def output(program: Path, *arguments: str, **variables: str) -> Iterator[IO[bytes]]:
    """What a program writes. Leaving the block fails if the program did."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        environment = os.environ | {"LC_ALL": "C"} | variables
        command = [str(program), *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment) as process:
            assert process.stdout is not None
            yield process.stdout
        if process.returncode:
            errors.seek(0)
            raise SetupError(f"{program.name} failed: {binaries.complaint(errors.read())}")
