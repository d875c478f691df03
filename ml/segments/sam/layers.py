"""What SAM's encoder and decoder share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

N = TypeVar("N", bound=nn.Module)

WIDTH = 256


class FeedForward(nn.Module):
    def __init__(self, *widths: int, activation: Callable[[Tensor], Tensor] = functional.relu) -> None:
        super().__init__()
        first, *middle, last = map(nn.Linear, widths[:-1], widths[1:])
        self.proj_in, self.layers, self.proj_out = first, nn.ModuleList(middle), last
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        for layer in (self.proj_in, *self.layers):
            x = self.activation(layer(x))
        return self.proj_out(x)


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """Multi-head attention on (batch, tokens, channels)."""
    split = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    return functional.scaled_dot_product_attention(*split).transpose(1, 2).flatten(2)


def load(build: Callable[[], N], folder: Path, *prefixes: str) -> N:
    """A network with only its own weights read, each of which is stored under one of the prefixes."""
    with torch.device("meta"):
        network = build()
    with safe_open(folder / "model.safetensors", "pt") as file:
        stored = {key.removeprefix(prefix): key for key in file.keys() for prefix in prefixes}  # noqa: SIM118
        state = {name: file.get_tensor(stored[name]) for name in network.state_dict()}
    network.load_state_dict(state, assign=True)
    return network
