"""Dumps Walkaround's tables, and chooses pg_dump and pg_restore among the machine's versions of them."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.db import connection
from psycopg.conninfo import make_conninfo

from reviewapp.backups import objects
from reviewapp.base import rows
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import binaries, database

# The job queue's schema is left out: its messages only wake workers, who also look for jobs themselves.
_SCHEMA = "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = 'django_migrations'::regclass"
# Tables, views and sequences that are neither ours nor part of one of ours. We may not even read them.
_OTHERS = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relnamespace = %(schema)s::regnamespace AND relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
      AND relname <> ALL(%(ours)s) AND oid NOT IN (
          SELECT objid FROM pg_depend WHERE deptype = 'i' AND refobjid = ANY(%(ours)s::text[]::regclass[]))"""

# By how a dump starts, the first version of pg_restore that reads it.
_FIRST_READER = {b"PGDMP\x01\x0f": 16, b"PGDMP\x01\x10": 17}


def dump(out: IO[bytes]) -> None:
    """One snapshot of all our tables, taken without holding up any writer."""
    [(schema,)] = rows.execute(_SCHEMA)
    others = rows.execute(_OTHERS, {"schema": schema, "ours": list(objects.present().tables)})
    # pg_dump takes no functions along with a list of tables, so it is told what to leave out.
    scope = [f"--schema={schema}", *(f"--exclude-table={name}" for (name,) in others)]
    address = database.address()
    # Not on the command line, which other accounts can read.
    password = address.pop("password")
    options = [f"--dbname={make_conninfo(**address)}", "--format=custom", "--no-owner", "--no-privileges"]
    with output(pg_dump(), *options, *scope, PGPASSWORD=password) as dumped:
        shutil.copyfileobj(dumped, out)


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
