"""Brings up the database that the settings name, for as long as a command needs it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor

from reviewapp.base import home, locks, rows
from reviewapp.base.errors import SetupError
from reviewapp.base.postgres.cluster import Cluster


@contextmanager
def available() -> Iterator[Cluster | None]:
    """Yields the running private cluster, or None when DATABASE_URL names another server."""
    cluster = None if os.environ.get("DATABASE_URL") else Cluster(home.location())
    if connection.vendor != "postgresql":
        raise SetupError(
            "DATABASE_URL must name a PostgreSQL database: postgres://user:password@host/database"
        )
    if cluster:
        # PGPORT, PGHOSTADDR and the like are meant for some other server, and libpq would obey them.
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]
    with cluster.running() if cluster else nullcontext():
        try:
            yield cluster
        finally:
            connections.close_all()


def address() -> dict[str, Any]:
    """libpq's keywords for the database, for the programs that connect to it without Django."""
    named = {"host": "HOST", "port": "PORT", "dbname": "NAME", "user": "USER", "password": "PASSWORD"}
    found = {keyword: settings.DATABASES["default"][name] for keyword, name in named.items()}
    return found | settings.DATABASE_ADDRESS_OPTIONS


def connection_limit() -> int:
    """How many connections the server lets Walkaround's role have at once."""
    query = """SELECT least(
        current_setting('max_connections')::int - (
            SELECT sum(setting::int) FROM pg_settings WHERE name LIKE '%reserved_connections'),
        nullif(rolconnlimit, -1), nullif(datconnlimit, -1))
    FROM pg_roles, pg_database WHERE rolname = session_user AND datname = current_database()"""
    return int(rows.execute(query)[0][0])


def changing_tables() -> AbstractContextManager[bool]:
    """The lock that migrations and restores hold. Every command waits for it as it starts."""
    return locks.held("migration")


def migrate() -> None:
    """Apply the pending migrations, if there are any, one process at a time."""
    with changing_tables():
        executor = MigrationExecutor(connection)
        targets = executor.loader.graph.leaf_nodes()
        plan, state = executor.migration_plan(targets), None
        for migration, backwards in plan:
            # Django often records a migration only after committing it. Ctrl-C in between would leave
            # tables that every later start tries, and fails, to create again.
            with transaction.atomic() if migration.atomic else nullcontext():
                state = executor.migrate(targets, plan=[(migration, backwards)], state=state)
                # In a restore nothing is committed here, and deferred checks would block the next one.
                connection.check_constraints()
        if plan:
            # With nothing left to apply, this only sends the signal that fills in content types.
            call_command("migrate", interactive=False, verbosity=0)
