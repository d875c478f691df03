"""How many cores a process's arithmetic may use."""

import cv2
import torch
from threadpoolctl import threadpool_limits


def limit(count: int) -> None:
    """For a forked process, whose libraries have read the environment already."""
    count = min(count, torch.get_num_threads())
    torch.set_num_threads(count)
    cv2.setNumThreads(count)
    threadpool_limits(count)
