"""What can be known about the GPU without loading torch."""

import os
import re
from pathlib import Path

# NVIDIA's driver makes this file, and a container has it only if it is given a GPU.
DRIVER = Path("/dev/nvidiactl")
# torch has classes for only some of its GPU's failures. The others are told by the library that they name.
_FAILURE = re.compile(r"\b(cuda|cudnn|cublas|cusolver|cufft|curand|cusparse|nvml)|to find an engine", re.I)

# Whether this process's networks are on a GPU. `device` keeps it up to date.
in_use = False


def requested() -> str:
    """WALKAROUND_DEVICE: `auto`, `cpu`, `cuda` or `cuda:N`."""
    value = os.environ.get("WALKAROUND_DEVICE", "").strip().lower() or "auto"
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]?))?", value):
        raise ValueError(f"WALKAROUND_DEVICE must be auto, cpu, cuda or cuda:N, not {value!r}.")
    return value


def expected() -> bool:
    """Whether whoever runs this has reason to think that networks run on a GPU."""
    if requested() != "auto":
        return requested() != "cpu"
    return DRIVER.exists() and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def failed(error: BaseException) -> bool:
    """Whether torch raised this because of the GPU that this process uses."""
    return in_use and isinstance(error, RuntimeError) and bool(_FAILURE.search(str(error)))
