"""Where networks run, and in which precision."""

import logging
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import torch
from torch.nn import functional

from ml.runtime import gpu, loading

log = logging.getLogger(__name__)

LEAST_FREE_BYTES = 2**30
FULL = "The GPU is full. Free some of its memory, or choose another with WALKAROUND_DEVICE=cuda:N."
UNUSABLE = (
    "The GPU cannot be used. Check that nvidia-smi shows it, and that this build of torch supports "
    "both it and its driver, or set WALKAROUND_DEVICE=cpu."
)


@dataclass(frozen=True)
class Choice:
    device: torch.device
    name: str
    # Emulated, bfloat16 is much slower than float32, so it is used only where the hardware has it.
    precision: torch.dtype
    # Why this is the CPU although a GPU was expected, and what to do about it.
    problem: str = ""


_choice: Choice | None = None
_choosing = threading.Lock()


def choice() -> Choice:
    """What WALKAROUND_DEVICE asks for if that works, or else the CPU. A process chooses once."""
    global _choice
    with _choosing:
        _choice = _choice or _choose()
        gpu.in_use = _choice.device.type != "cpu"
        return _choice


def device() -> torch.device:
    return choice().device


def precision() -> torch.dtype:
    """The type in which `fast_precision` multiplies."""
    return choice().precision


def fast_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == torch.bfloat16)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds torch for the block. Left to itself, `fork_rng` would start every GPU, even a broken one."""
    with torch.random.fork_rng([] if device().type == "cpu" else [device()]):
        torch.manual_seed(seed)
        yield


def fall_back(error: BaseException) -> None:
    """Move this process to the CPU for good, after its GPU raised `error`. Load models again afterwards."""
    global _choice
    with _choosing:
        _choice, gpu.in_use = _without_gpu(error), False
    # The error's frames hold the tensors of the work that failed.
    traceback.clear_frames(error.__traceback__)
    loading.unload()
    # After some failures, every call to CUDA fails.
    with suppress(RuntimeError):
        torch.cuda.empty_cache()


def _choose() -> Choice:
    requested = gpu.requested()
    # With a driver that is too old, torch calls a GPU unavailable. Trying it all the same gives the reason.
    if requested == "cpu" or not (gpu.expected() or torch.cuda.is_available()):
        return _cpu()
    try:
        return _tried(int(requested.partition(":")[2] or 0))
    except Exception as error:  # A build without CUDA raises AssertionError.
        return _without_gpu(error)


def _tried(index: int) -> Choice:
    """That GPU, once it has run the kinds of operation that networks are made of."""
    torch.cuda.init()
    if index >= (count := torch.cuda.device_count()):
        raise RuntimeError(f"There is no cuda:{index}. This machine's GPUs end at cuda:{count - 1}.")
    found = torch.device("cuda", index)
    torch.cuda.set_device(found)
    if (free := torch.cuda.mem_get_info(found)[0]) < LEAST_FREE_BYTES:
        raise torch.OutOfMemoryError(f"{found} has {free / 2**20:,.0f} MB free.")
    ones = torch.ones(2, 2, 8, 8, device=found)
    functional.conv2d(ones @ ones, ones).sum().item()
    # cuDNN's default would round float32 to 10 bits, and thresholds would not carry over from a CPU.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.deterministic = True
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    name = f"{torch.cuda.get_device_name(found)} ({found})"
    return Choice(found, name, torch.bfloat16 if native else torch.float32)


def _without_gpu(error: BaseException) -> Choice:
    cause = str(error).strip().partition("\n")[0]
    full = isinstance(error, torch.OutOfMemoryError) or "out of memory" in cause or "ALLOC_FAILED" in cause
    problem = f"{FULL if full else UNUSABLE} The cause: {cause}"
    log.warning("Networks run on the CPU. %s", problem)
    # Even on the CPU, each step of an optimiser calls on any GPU that torch believes to be available.
    torch.cuda.is_available = lambda: False
    return _cpu(problem)


def _cpu(problem: str = "") -> Choice:
    # ATEN_CPU_CAPABILITY caps the first of these. The second reports the processor, whatever the cap.
    allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
    native = allowed and torch.cpu.get_capabilities().get("avx512_bf16")
    return Choice(torch.device("cpu"), "CPU", torch.bfloat16 if native else torch.float32, problem)
