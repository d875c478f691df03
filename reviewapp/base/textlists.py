"""A list of texts of any length as one query parameter."""

from collections.abc import Iterable

from django.db.models.expressions import RawSQL


def array(texts: Iterable[str]) -> RawSQL:
    """For `__in`, as one parameter, since a query has at most 65,535. No stored text holds a NUL."""
    return RawSQL("SELECT unnest(%s::text[])", [[text for text in texts if "\0" not in text]])
