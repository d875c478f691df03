"""Prepared statements, for the hand-written SQL that every lease and decision runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connections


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
