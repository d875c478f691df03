"""Runs SQL. The few queries that every request or decision makes are prepared.

The ORM takes several times longer to write such a query than PostgreSQL takes to run it: with the ORM's
queries in place of `Columns`, the review loop takes about twice as long.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.models import JSONField, Model

M = TypeVar("M", bound=Model)


class Columns(Generic[M]):
    """A model's columns under a table alias. As a string, it is their part of a SELECT."""

    def __init__(self, model: type[M], alias: str, *, deferred: Collection[str] = ()) -> None:
        fields = [field for field in model._meta.concrete_fields if field.name not in deferred]
        self._model, self._names = model, [field.attname for field in fields]
        self._json = [index for index, field in enumerate(fields) if isinstance(field, JSONField)]
        self._sql = ", ".join(f"{alias}.{field.column}" for field in fields)

    def __str__(self) -> str:
        return self._sql

    def read(self, row: Iterator[Any]) -> M:
        """The row's next columns. Where an outer join found nothing, the instance has no `pk`."""
        values = list(islice(row, len(self._names)))
        for index in self._json:
            values[index] = values[index] and json.loads(values[index])
        return self._model.from_db("default", self._names, values)


def execute(query: str, parameters: Sequence[Any] | Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
    """Run a statement without preparing it, and return its rows, if it has any."""
    with connections["default"].cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.fetchall() if cursor.rownumber is not None else []


def fetch(query: str, parameters: Sequence[Any] | Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """Run a statement that the server plans only once, since planning takes longer than running it.

    It must have one good plan whatever its values. The ORM's queries are planned each time: a plan that suits
    the average project can read a million rows for the one that was asked about.
    """
    database = connections["default"]
    with database.cursor() as cursor:
        database.connection.prepare_threshold = 0
        try:
            cursor.execute(query, parameters)
        finally:
            database.connection.prepare_threshold = None
        return cursor.fetchall() if cursor.rownumber is not None else []


def array(parameter: str, of: str = "bigint") -> str:
    """A list parameter for `fetch`. If the planner saw its length, it would plan each call anew."""
    return f"(SELECT %({parameter})s::{of}[])::{of}[]"
