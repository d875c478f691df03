"""PostgreSQL advisory locks, by name. They hold across machines, and end when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection


def for_transaction(name: str, *, shared: bool = False) -> None:
    """Wait for the lock, and keep it until the current transaction ends."""
    with connection.cursor() as cursor:
        # The seed differs from that of `held`, so that the two kinds of lock never meet.
        cursor.execute(f"SELECT pg_advisory_xact_lock{'_shared' * shared}(hashtextextended(%s, 1))", [name])


@contextmanager
def held(name: str, *, shared: bool = False, wait: bool = True) -> Iterator[bool]:
    """Hold the lock for a block, across transactions. Yields False if it is taken and `wait` is off."""
    call = f"{'_shared' * shared}(hashtextextended(%s, 0))"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_lock{call}", [name])
        taken = wait or cursor.fetchone()[0]
        try:
            yield taken
        finally:
            if taken:
                cursor.execute(f"SELECT pg_advisory_unlock{call}", [name])
