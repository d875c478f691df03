"""Many rows or values in one statement, which the ORM takes longer to write than PostgreSQL to run."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from django.db import connection, models
from django.db.models.expressions import RawSQL


def array(texts: Iterable[str]) -> RawSQL:
    """For `__in`, as one parameter, since a query has at most 65,535. No stored text holds a NUL."""
    return RawSQL("SELECT unnest(%s::text[])", [[text for text in texts if "\0" not in text]])


def insert(rows: Sequence[models.Model]) -> None:
    """Save new objects of one model, and give them ascending ids. What they refer to is saved already."""
    if not rows:
        return
    table, fields = rows[0]._meta.db_table, rows[0]._meta.concrete_fields
    values = attrgetter(*(field.attname for field in fields))
    # psycopg takes the values of all other fields as they are.
    special = [(n, f) for n, f in enumerate(fields) if isinstance(f, models.JSONField | models.DateTimeField)]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(
            """SELECT nextval((SELECT pg_get_serial_sequence(%s, 'id')::regclass))
               FROM generate_series(1, %s::int)""",
            [table, len(rows)],
        )
        ids = cursor.fetchall()
        with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
            for row, (number,) in zip(rows, ids, strict=True):
                row.pk, row._state.adding = number, False
                cells = list(values(row))
                for column, field in special:
                    cells[column] = field.get_db_prep_save(field.pre_save(row, True), connection)
                copy.write_row(cells)
