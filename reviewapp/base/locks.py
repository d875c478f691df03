"""Locks by name, across machines. PostgreSQL takes one back when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


@contextmanager
def held(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Whether the lock was taken, which without `wait` it may not be."""
    call = f"{'_shared' * shared}(hashtextextended(%s, 0))"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_lock{call}", [name])
        taken = wait or cursor.fetchone()[0]
        try:
            yield taken
        finally:
            if taken:
                cursor.execute(f"SELECT pg_advisory_unlock{call}", [name])
