"""Dumps Walkaround's tables, from the database that the settings name."""

import shutil
from typing import IO

from psycopg.conninfo import make_conninfo

from reviewapp.backups import clients, objects
from reviewapp.base import rows
from reviewapp.base.postgres import database

# The job queue's schema is left out: its messages only wake workers, who also look for jobs themselves.
_SCHEMA = "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = 'django_migrations'::regclass"
# Tables, views and sequences that are neither ours nor part of one of ours. We may not even read them.
_OTHERS = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relnamespace = %(schema)s::regnamespace AND relkind IN ('r', 'p', 'f', 'v', 'm', 'S')
      AND relname <> ALL(%(ours)s) AND oid NOT IN (
          SELECT objid FROM pg_depend WHERE deptype = 'i' AND refobjid = ANY(%(ours)s::text[]::regclass[]))"""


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
    with clients.output(clients.pg_dump(), *options, *scope, PGPASSWORD=password) as dumped:
        shutil.copyfileobj(dumped, out)
