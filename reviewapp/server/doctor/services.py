"""The checks of the database, the broker and the storage. Django must be set up before this is imported."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from reviewapp.base import rows
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres import binaries
from reviewapp.base.postgres.cluster import Cluster
from reviewapp.jobs.celery import app
from reviewapp.server.doctor.findings import Finding, writable
from reviewapp.training import devices

PATIENCE_SECONDS = 8


class NoAnswer(BaseException):
    """Not an Exception, so that no client library takes it as a reason to try again."""


@contextmanager
def _patience() -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise NoAnswer

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE_SECONDS)
    try:
        yield
    except NoAnswer:
        raise TimeoutError(f"no answer in {PATIENCE_SECONDS} seconds") from None
    finally:
        signal.alarm(0)


def shared_database() -> Iterator[Finding]:
    if connection.vendor != "postgresql":
        advice = "Give it the form postgres://user:password@host/database."
        yield Finding("Database", "DATABASE_URL does not name a PostgreSQL database", advice)
        return
    with _patience():
        found = list(_inspect("at DATABASE_URL", in_use=True))
    yield from found


def private_database(home: Path) -> Iterator[Finding]:
    """One that exists and is stopped is started for the moment, as every command does. None is created."""
    cluster = Cluster(home)
    if not cluster.folder.exists():
        # Not `binaries.folder`, which for root creates an account.
        if max(binaries.clients("postgres"), default=0) >= binaries.OLDEST_VERSION:
            yield Finding("Database", "a private PostgreSQL, made at the first start")
        else:
            text = f"PostgreSQL {binaries.OLDEST_VERSION} or newer is not installed"
            yield Finding("Database", text, "Run `sudo apt-get install postgresql`, or set DATABASE_URL.")
        return
    for needed in (cluster.folder / "PG_VERSION", home / "secrets/database"):
        if not needed.exists():
            raise SetupError(f"{needed} is missing")
    # As in `database.available`: these are meant for some other server.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    address = cluster.connection()
    connection.settings_dict.update(HOST=address["host"], PASSWORD=address["password"])
    in_use = cluster.alive()
    with _patience(), nullcontext() if in_use else cluster.running():
        found = list(_inspect(f"in {cluster.folder}", in_use=in_use))
    yield from found


def _inspect(where: str, *, in_use: bool) -> Iterator[Finding]:
    executor = MigrationExecutor(connection)
    major = rows.execute("SELECT current_setting('server_version_num')::int / 10000")[0][0]
    text, loader = f"PostgreSQL {major} {where}", executor.loader
    unknown = [key for key in loader.applied_migrations if key not in loader.disk_migrations]
    if major < binaries.OLDEST_VERSION:
        yield Finding("Database", text, f"Use PostgreSQL {binaries.OLDEST_VERSION} or newer.")
    elif rows.execute("SELECT current_setting('transaction_read_only')::bool")[0][0]:
        yield Finding("Database", f"{text} is read-only", "Name a server that takes writes in DATABASE_URL.")
    elif not loader.applied_migrations:
        query = """SELECT has_database_privilege(current_database(), 'CREATE')
            AND has_schema_privilege(current_schema(), 'CREATE')"""
        advice = "Let its user create tables and schemas, as the database's owner may."
        yield Finding("Database", f"{text}, still empty", "" if rows.execute(query)[0][0] else advice)
    elif any(label in loader.migrated_apps for label, _ in unknown):
        yield Finding("Database", f"{text} was last used by a newer Walkaround", "Install that version here.")
    elif pending := executor.migration_plan(loader.graph.leaf_nodes()):
        advice = "Start or restart `walkaround serve`, or run `walkaround migrate`."
        yield Finding("Database", f"{text}, with migrations pending: {len(pending)}", advice)
    else:
        yield Finding("Database", f"{text}, up to date")
        for worker in devices.in_use().problems if in_use else []:
            advice = f"Restart Walkaround there, once this is put right. {worker.problem}"
            yield Finding("Workers", f"one on {worker.host} uses the CPU instead of its GPU", advice)
    connection.close()


def broker() -> Iterator[Finding]:
    if settings.BROKER_URL.startswith("pgmq:"):
        yield Finding("Broker", "in the database")
        return
    with _patience(), app.connection_for_write() as link:
        link.ensure_connection(max_retries=0)
    yield Finding("Broker", f"{urlsplit(settings.BROKER_URL).scheme} at CELERY_BROKER_URL")


def bucket(name: str) -> Iterator[Finding]:
    # No project has that id. A bucket that is missing, or closed to us, raises another error.
    with _patience(), suppress(FileNotFoundError):
        default_storage.listdir("projects/0")
    yield Finding("Storage", f"the bucket {name}")


def folder(files: Path) -> Iterator[Finding]:
    if writable(files):
        yield Finding("Storage", str(files))
    else:
        yield Finding("Storage", f"{files} cannot be written to", "Give this account write access.")
