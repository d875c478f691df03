"""pg_dump and pg_restore, on the database that the settings name."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from django.db import connection
from psycopg.conninfo import make_conninfo

from reviewapp.server import database, postgres
from reviewapp.server.errors import SetupError

# The job queue's schema is left out: its messages only wake workers, who also look for jobs themselves.
_OURS = ["--schema=public", "--no-owner", "--no-privileges"]


def dump(out: IO[bytes]) -> None:
    """One snapshot of all tables, taken without holding up any writer."""
    _run("pg_dump", ["--format=custom", *_OURS], out)


def load(file: Path) -> None:
    """In place of every table, so that those of later migrations are made anew on the restored rows."""
    with connection.cursor() as cursor:
        cursor.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    connection.close()
    with Path(os.devnull).open("wb") as nowhere:
        _run("pg_restore", ["--single-transaction", *_OURS, str(file)], nowhere)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def _run(program: str, arguments: list[str], out: IO[bytes]) -> None:
    address = database.address()
    # Not on the command line, which other accounts can read.
    environment = os.environ | {"PGPASSWORD": address.pop("password")}
    command = [_find(program), f"--dbname={make_conninfo(**address)}", *arguments]
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=environment) as process:
            assert process.stdout is not None
            shutil.copyfileobj(process.stdout, out)
        if process.returncode:
            errors.seek(0)
            raise SetupError(f"{program} failed: {postgres.complaint(errors.read())}")


def _find(program: str) -> str:
    """Of the server's own version where that is installed; a machine with only a client has it on PATH."""
    try:
        return str(postgres.programs(connection.pg_version // 10000) / program)  # type: ignore[attr-defined]
    except SetupError as error:
        if found := shutil.which(program):
            return found
        raise SetupError(f"{program} is needed. Install PostgreSQL's client programs.") from error
