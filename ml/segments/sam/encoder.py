"""SAM's image encoder: Hiera (Ryali et al., 2023), a transformer that attends within windows, and a neck."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.segments.sam import layers
from ml.segments.sam.layers import WIDTH

HEAD_WIDTH = 96
# Each block's width and the side of its windows. 0 is the whole photo. A block that widens also halves.
BLOCKS = [(96, 8), (192, 8), (192, 4), (384, 4), *[(384, 14), (384, 0)] * 3, (768, 14), (768, 7)]


def _halved(x: Tensor) -> Tensor:
    return functional.max_pool2d(x.movedim(-1, 1), 2).movedim(1, -1)


class Block(nn.Module):
    def __init__(self, before: int, width: int, window: int) -> None:
        super().__init__()
        self.window, self.heads = window, width // HEAD_WIDTH
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(before, 1e-6), nn.LayerNorm(width, 1e-6)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(before, 3 * width), "proj": nn.Linear(width, width)})
        self.mlp = layers.FeedForward(width, 4 * width, width, activation=functional.gelu)
        self.proj = nn.Linear(before, width) if before != width else None

    def forward(self, x: Tensor) -> Tensor:
        """(size, size, channels), a row of windows at a time, which stays in the processor's cache."""
        side = self.window or len(x)
        rows = x.unflatten(0, (-1, side)).unflatten(2, (-1, side)).transpose(1, 2)
        return torch.cat([self._of_windows(row).transpose(0, 1).flatten(1, 2) for row in rows])

    def _of_windows(self, x: Tensor) -> Tensor:
        """(windows, side, side, channels)."""
        normed = self.layer_norm1(x)
        query, key, value = self.attn["qkv"](normed).chunk(3, dim=-1)
        if self.proj:
            x, query = _halved(self.proj(normed)), _halved(query)
        attended = layers.attend(query.flatten(1, 2), key.flatten(1, 2), value.flatten(1, 2), self.heads)
        x = x + self.attn["proj"](attended).reshape(x.shape)
        return x + self.mlp(self.layer_norm2(x))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [width for width, _ in BLOCKS]
        self.patch_embed = nn.ModuleDict({"projection": nn.Conv2d(3, widths[0], 7, stride=4, padding=3)})
        self.pos_embed = nn.Parameter(torch.empty(1, widths[0], 7, 7))
        self.pos_embed_window = nn.Parameter(torch.empty(1, widths[0], 8, 8))
        self.blocks = nn.ModuleList(map(Block, [widths[0], *widths], *zip(*BLOCKS, strict=True)))
        self.convs = nn.ModuleList(nn.Conv2d(width, WIDTH, 1) for width in sorted(set(widths), reverse=True))
        # `load` merges these into the last two of `convs`.
        self.conv_s0, self.conv_s1 = nn.Conv2d(WIDTH, WIDTH // 8, 1), nn.Conv2d(WIDTH, WIDTH // 4, 1)
        self.no_memory_embedding = nn.Parameter(torch.empty(1, 1, WIDTH))

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(1, 3, side, side) to 32 channels at a 4th of the side, 64 at an 8th and 256 at a 16th.

        The side is a multiple of 224, which every block's windows fill without padding.
        """
        x = self.patch_embed["projection"](pixels)
        size = x.shape[-1]
        place = functional.interpolate(self.pos_embed.float(), (size, size), mode="bicubic").to(x.dtype)
        x = (x + place + self.pos_embed_window.tile(size // 8, size // 8))[0].movedim(0, -1)
        by_width = {}
        for block in self.blocks:
            x = block(x)
            by_width[x.shape[-1]] = x[None].movedim(-1, 1)
        top, coarse, middle, fine = (conv(by_width.popitem()[1]) for conv in self.convs)
        coarse = (
            coarse + functional.interpolate(top, scale_factor=2) + self.no_memory_embedding.view(-1, 1, 1)
        )
        return [fine, middle, coarse]


@torch.no_grad()
def load(folder: Path) -> Encoder:
    network = layers.load(
        Encoder, folder, "vision_encoder.backbone.", "vision_encoder.neck.", "mask_decoder."
    )
    # Two 1x1 convolutions in a row are one, which skips 256 channels at the finest levels.
    for first, second in zip(network.convs[2:], (network.conv_s1, network.conv_s0), strict=True):
        assert isinstance(first, nn.Conv2d)
        assert first.bias is not None
        first.bias = nn.Parameter(second(first.bias.view(-1, 1, 1)).flatten())
        first.weight = nn.Parameter(torch.tensordot(second.weight.flatten(1), first.weight, 1))
    return network
