"""How many cores a process's arithmetic may use."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch
from threadpoolctl import threadpool_limits


def limit(count: int) -> None:
    """For a forked process, whose libraries have read the environment already."""
    count = min(count, torch.get_num_threads())
    torch.set_num_threads(count)
    cv2.setNumThreads(count)
    threadpool_limits(count)


@contextmanager
def single() -> Iterator[None]:
    """For many small steps. On a busy machine, each would wait until every thread had been given a core."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
