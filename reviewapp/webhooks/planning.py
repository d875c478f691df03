from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def by_values() -> Iterator[None]:
    """A transaction whose prepared statements are planned for the values that they are given.

    One webhook and one state hold nearly all deliveries. A plan for any value expects a match at once,
    and reads the whole table when asked about a rare one.
    """
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        yield
