"""An estimate with its confidence interval."""

from typing import NamedTuple


class Interval(NamedTuple):
    """In JSON it is the list [value, low, high], which `Interval(*stored)` reads back."""

    value: float
    low: float
    high: float
