"""Loads Walkaround's part of a dump, in the caller's transaction.

pg_restore only turns the dump into SQL. Connected itself, it would have a transaction of its own, would know
only the schema that the dump came from, and would send an older server settings that it refuses.
"""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from django.db import connection

from reviewapp.backups import dumps, objects
from reviewapp.backups.objects import Objects
from reviewapp.base import rows
from reviewapp.base.refusals import Refused

# In `pg_restore --list --verbose`: a number, then kind, schema, name and owner, then what it depends on.
_ENTRY = re.compile(r"^(\d+); \d+ \d+ (.*)\n(?:;\tdepends on:(.*))?", re.MULTILINE)
_PARTS = (
    "TABLE DATA",
    "SEQUENCE",
    "DEFAULT",
    "CONSTRAINT",
    "CHECK CONSTRAINT",
    "FK CONSTRAINT",
    "INDEX",
    "TRIGGER",
)
# psql's own commands, the empty search path, and a setting that servers before 17 lack.
_LEFT_OUT = (
    b"\\restrict ",
    b"\\unrestrict ",
    b"SELECT pg_catalog.set_config('search_path'",
    b"SET transaction_timeout",
)
_END_OF_ROWS = b"\\.\n"


@dataclass(frozen=True)
class Dump:
    file: Path
    pg_restore: Path
    # The numbers of the entries that are ours, and the names in them.
    entries: list[str]
    names: set[str]


def checked(file: Path, ours: Objects) -> Dump:
    """Refuses a dump that this machine's programs or its server cannot load."""
    pg_restore = dumps.pg_restore(file)
    with dumps.output(pg_restore, "--list", "--verbose", str(file)) as listed:
        contents = listed.read().decode(errors="replace")
    origin, server = int(re.findall(r"from database version: (\d+)", contents)[0]), dumps.server_version()
    if origin > server:
        raise Refused(
            f"The backup is of PostgreSQL {origin}, and this server is {server}. Use {origin} or newer."
        )
    entries = _our_entries(contents, ours)
    words = {word for entry in entries.values() for word in _words(entry)}
    if missing := ours.tables - words:
        raise Refused(f"The backup lacks {len(missing)} of Walkaround's tables, such as {min(missing)}.")
    sequences = {word for word in words if "_seq" in word}
    return Dump(file, pg_restore, list(entries), ours.tables | ours.functions | sequences)


def _words(entry: str) -> set[str]:
    return set(entry.partition("(")[0].split())


def _our_entries(contents: str, ours: Objects) -> dict[str, str]:
    """Our tables and functions, and the parts that depend on them alone, which are listed after them."""
    listed = _ENTRY.findall(contents)
    owners = {number for number, entry, _ in listed if not entry.startswith("SCHEMA ")}
    kept: dict[str, str] = {}
    for number, entry, dependencies in listed:
        if entry.startswith(_PARTS):
            belongs_to = owners.intersection(dependencies.split())
            wanted = belongs_to and belongs_to <= kept.keys()
        else:
            named = {"TABLE": ours.tables, "FUNCTION": ours.functions}.get(entry.split()[0], set())
            wanted = named & _words(entry)
        if wanted:
            kept[number] = entry
    return kept


def load(dump: Dump) -> None:
    """Replace all our tables with the dump's. Migrating afterwards adds those of later releases again."""
    ours = objects.present()
    # Without CASCADE, so that it fails rather than take someone's view or foreign key along.
    rows.execute(f"DROP TABLE {', '.join(ours.tables)}")
    rows.execute(f"DROP FUNCTION IF EXISTS {', '.join(ours.functions)}")
    with tempfile.NamedTemporaryFile("w") as chosen:
        chosen.writelines(f"{number};\n" for number in dump.entries)
        chosen.flush()
        options = [
            "--file=-",
            f"--use-list={chosen.name}",
            "--no-owner",
            "--no-privileges",
            "--no-tablespaces",
        ]
        with dumps.output(dump.pg_restore, *options, str(dump.file)) as script:
            _run(iter(script), dump.names)
    # This resets Django's settings along with the script's.
    rows.execute("RESET ALL")
    connection.ensure_timezone()
    rows.execute(f"ANALYZE {', '.join(objects.present().tables)}")


def _run(script: Iterator[bytes], names: set[str]) -> None:
    # Without their schema, our objects are made where Django makes them.
    schema = re.compile(rf'(\w+|"[^"]+")\.(?=({"|".join(names)})\b)'.encode())
    statements: list[bytes] = []
    with connection.cursor() as wrapper, connection.wrap_database_errors:
        cursor = wrapper.cursor
        for line in script:
            if line.startswith(b"COPY ") and line.endswith(b" FROM stdin;\n"):
                cursor.execute(b"".join(statements))
                statements.clear()
                with cursor.copy(schema.sub(b"", line)) as copy:
                    while (row := next(script, _END_OF_ROWS)) != _END_OF_ROWS:
                        copy.write(row)
            elif not line.startswith(_LEFT_OUT):
                statements.append(schema.sub(b"", line))
        cursor.execute(b"".join(statements))
