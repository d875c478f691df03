"""Where networks run, and in which precision."""

import torch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_precision() -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is much slower than float32."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # ATEN_CPU_CAPABILITY caps the first of these. The second reports the processor, whatever the cap.
        allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
        native = allowed and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device().type, torch.bfloat16, enabled=native)


def precision() -> torch.dtype:
    """The type in which `fast_precision` multiplies."""
    with fast_precision():
        return torch.bfloat16 if torch.is_autocast_enabled(device().type) else torch.float32
