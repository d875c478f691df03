from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    """Lists of `size` values, of which the last may be shorter. `itertools.batched` needs Python 3.12."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
