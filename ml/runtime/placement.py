"""Makes a frozen network ready to run on this machine."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ml.runtime import int8
from ml.runtime.device import device, precision


def placed(network: nn.Module, *, quantise: bool = False, dtype: torch.dtype | None = None) -> Any:
    """The same module, changed in place for inference: on the device, and in `dtype` or else its precision.

    With `quantise`, a processor without bfloat16 multiplies in 8 bits. Check that the results bear it.
    """
    network.eval().requires_grad_(False)
    _fold_batch_norms(network)
    if quantise and (device().type, precision()) == ("cpu", torch.float32) and int8.supported():
        int8.quantise(network)
    for weight in network.parameters():
        # A copy, since one tensor that is still mapped from the weights' file keeps all of it in memory.
        layout = torch.channels_last if weight.ndim == 4 else torch.preserve_format
        weight.data = weight.data.clone(memory_format=layout)
    # Autocast would convert the weights again for every photo.
    return network.to(device(), dtype or precision())


def to_network(inputs: Tensor) -> Tensor:
    """Inputs for a network that was `placed` in the device's precision."""
    return inputs.to(device(), precision())


def _fold_batch_norms(network: nn.Module) -> None:
    """Merge each into the convolution that is declared before it, which in timm's networks feeds it."""
    for parent in list(network.modules()):
        children: list[tuple[str, Any]] = list(parent.named_children())
        for (_, convolution), (name, norm) in pairwise(children):
            if isinstance(convolution, nn.Conv2d) and hasattr(norm, "running_var"):
                statistics = norm.running_mean, norm.running_var, getattr(norm, "eps", 1e-5)
                convolution.weight, convolution.bias = fuse_conv_bn_weights(
                    convolution.weight, convolution.bias, *statistics, norm.weight, norm.bias
                )
                # Some of timm's hold the activation too.
                setattr(parent, name, getattr(norm, "act", nn.Identity()))
