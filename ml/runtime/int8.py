"""Linear layers and convolutions that multiply in 8 bits, which x86 processors do twice as fast or more.

Each input is scaled by its own range, so there is no calibration set for a user's photos to differ from.
The kernel is oneDNN's: `torch._int_mm` is fifty times slower on a processor without AVX-512.
"""

import math

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from torch.nn import functional

# Without VNNI, pairs of products are summed in 16 bits, which weights of all 8 bits would overflow.
WEIGHT_LEVELS = 63
MIXED = 16
ROTATION = torch.tensor(hadamard(MIXED) / MIXED**0.5, dtype=torch.float32)
TINY = 1e-12


def supported() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx2")) and torch.backends.mkldnn.is_available()


def quantise(module: nn.Module) -> None:
    """Replace the layers that gain from it. The module can then no longer be trained, moved or copied."""
    for name, child in module.named_children():
        # Not their subclasses: attention reads its own layer's weights, and some convolutions pad otherwise.
        if type(child) is nn.Linear and child.in_features % MIXED == 0:
            setattr(module, name, Linear(child))
        elif type(child) is nn.Conv2d and _is_plain(child):
            setattr(module, name, Conv2d(child))
        else:
            quantise(child)


class Matrix:
    """Weights (outputs, inputs) as whole numbers, with a step for each output."""

    def __init__(self, weight: Tensor) -> None:
        self.steps = weight.abs().amax(dim=1).add(TINY) / WEIGHT_LEVELS
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        levels = (weight / self.steps[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)

    def times(self, levels: Tensor, step: float, zero: int, bias: Tensor | None) -> Tensor:
        """(rows, outputs) floats from (rows, inputs) bytes that stand for (levels - zero) * step."""
        weights, unscaled = (self.packed, self.steps, self.zeros, bias), (1.0, 0, torch.float32)
        return torch.ops.onednn.qlinear_pointwise(levels, step, zero, *weights, *unscaled, "none", [], "")


class Linear(nn.Module):
    """A transformer has a few tokens and channels that are far larger than the rest, and would leave them
    no levels. So each token has its own step, and a rotation spreads each channel over its neighbours, as in
    QuaRot (Ashkboos et al., 2024). Rotating the weights alike leaves the product unchanged.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.matrix, self.bias = Matrix(_rotated(layer.weight)), _bias(layer)

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = _rotated(inputs.reshape(-1, inputs.shape[-1]))
        steps = torch.maximum(tokens.amax(1, keepdim=True), -tokens.amin(1, keepdim=True)).add_(TINY) / 127
        products = self.matrix.times(_bytes(tokens.mul_(1 / steps).add_(128.5)), 1.0, 128, None)
        return torch.addcmul(self.bias, products, steps, out=products).view(*inputs.shape[:-1], -1)


class Conv2d(nn.Module):
    """One step serves a whole input, which suits what comes out of a ResNet's ReLU.

    It multiplies windows by a matrix, since oneDNN's own convolution is slow unless told its input's size.
    """

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.matrix, self.bias = Matrix(layer.weight.permute(0, 2, 3, 1).flatten(1)), _bias(layer)
        self.side, self.stride, self.padding = layer.kernel_size[0], layer.stride[0], int(layer.padding[0])

    def forward(self, inputs: Tensor) -> Tensor:
        pixels = inputs.permute(0, 2, 3, 1)
        low, high = min(float(pixels.amin()), 0), max(float(pixels.amax()), 0)
        step = (high - low) / 254 + TINY
        zero = math.ceil(-low / step)
        levels = _bytes(torch.tensor(zero + 0.5).add(pixels, alpha=1 / step))
        if self.padding:
            levels = functional.pad(levels, (0, 0, *[self.padding] * 4), value=zero)
        windows = levels.unfold(1, self.side, self.stride).unfold(2, self.side, self.stride)
        rows = windows.movedim(3, -1).flatten(3).flatten(0, 2).contiguous()
        return self.matrix.times(rows, step, zero, self.bias).view(*windows.shape[:3], -1).permute(0, 3, 1, 2)


def _is_plain(layer: nn.Conv2d) -> bool:
    """Square and dense, and not a first layer, whose three channels are too few to gain anything."""
    square = all(len(set(pair)) == 1 for pair in (layer.kernel_size, layer.stride, layer.padding))
    return square and layer.groups == 1 and layer.dilation == (1, 1) and layer.in_channels >= MIXED


def _bias(layer: nn.Linear | nn.Conv2d) -> Tensor:
    return torch.zeros(len(layer.weight)) if layer.bias is None else layer.bias.clone()


def _rotated(rows: Tensor) -> Tensor:
    groups = rows.reshape(-1, MIXED)
    return torch.ops.mkldnn._linear_pointwise(groups, ROTATION, None, "none", [], "").view(rows.shape)


def _bytes(levels: Tensor) -> Tensor:
    """This drops the fraction, so callers add a half. Only the way through int32 is vectorised."""
    return levels.to(torch.int32).to(torch.uint8)
