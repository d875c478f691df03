"""Which tables and functions are Walkaround's. Their schema may hold other people's too."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from django.db import connection
from django.db.migrations import RunSQL
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from reviewapp.base.refusals import Refused

_NEW_FUNCTION = re.compile(r"CREATE (?:OR REPLACE )?FUNCTION (\w+)")


@dataclass(frozen=True)
class Objects:
    tables: set[str]
    # Also those that a later migration dropped.
    functions: set[str]


def applied() -> list[str]:
    return sorted(".".join(key) for key in MigrationRecorder(connection).applied_migrations())


def made_by(migrations: Collection[str], *, if_unknown: str) -> Objects:
    """Refuses with the given message if one of the migrations is a later release's."""
    loader = MigrationLoader(None)
    known = {".".join(key): key for key in loader.disk_migrations}
    if not known.keys() >= set(migrations):
        raise Refused(if_unknown)
    keys = [known[name] for name in migrations]
    models = loader.graph.make_state(keys).apps.get_models(include_auto_created=True)
    operations = [operation for key in keys for operation in loader.disk_migrations[key].operations]
    sql = " ".join(str(operation.sql) for operation in operations if isinstance(operation, RunSQL))
    tables = {model._meta.db_table for model in [*models, MigrationRecorder.Migration]}
    return Objects(tables, set(_NEW_FUNCTION.findall(sql)))


def present() -> Objects:
    return made_by(
        applied(), if_unknown="A later release of Walkaround has upgraded this database. Use that one."
    )
