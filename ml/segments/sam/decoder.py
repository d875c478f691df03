"""SAM's prompt encoder and mask decoder, which turn a photo's embedding and some points into masks."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml.segments.sam import layers
from ml.segments.sam.layers import WIDTH, FeedForward

HEADS = 8
MASKS = 4


class Attention(nn.Module):
    def __init__(self, inner: int = WIDTH // 2) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj = (nn.Linear(WIDTH, inner) for _ in range(3))
        self.o_proj = nn.Linear(inner, WIDTH)

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return self.o_proj(layers.attend(self.q_proj(query), self.k_proj(key), self.v_proj(value), HEADS))


class TwoWayBlock(nn.Module):
    """The tokens attend to each other and to the photo, and then the photo attends to them."""

    def __init__(self, *, first: bool) -> None:
        super().__init__()
        self.first, self.self_attn, self.mlp = first, Attention(WIDTH), FeedForward(WIDTH, 2048, WIDTH)
        self.cross_attn_token_to_image, self.cross_attn_image_to_token = Attention(), Attention()
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.layer_norm3, self.layer_norm4 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor, photo: Tensor, prompt: Tensor, grid: Tensor) -> tuple[Tensor, Tensor]:
        if self.first:
            tokens = self.layer_norm1(self.self_attn(tokens, tokens, tokens))
        else:
            tokens = self.layer_norm1(tokens + self.self_attn(tokens + prompt, tokens + prompt, tokens))
        placed = photo + grid
        tokens = self.layer_norm2(tokens + self.cross_attn_token_to_image(tokens + prompt, placed, photo))
        tokens = self.layer_norm3(tokens + self.mlp(tokens))
        photo = self.layer_norm4(photo + self.cross_attn_image_to_token(placed, tokens + prompt, tokens))
        return tokens, photo


def _tokens(count: int) -> nn.ParameterDict:
    return nn.ParameterDict({"weight": torch.empty(count, WIDTH)})


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.positional_embedding = nn.Parameter(torch.empty(2, WIDTH // 2))
        self.point_embed, self.not_a_point_embed, self.no_mask_embed = _tokens(4), _tokens(1), _tokens(1)
        self.obj_score_token, self.iou_token, self.mask_tokens = _tokens(1), _tokens(1), _tokens(MASKS)
        self.layers = nn.ModuleList([TwoWayBlock(first=True), TwoWayBlock(first=False)])
        self.final_attn_token_to_image, self.layer_norm_final_attn = Attention(), nn.LayerNorm(WIDTH)
        self.upscale_conv1 = nn.ConvTranspose2d(WIDTH, WIDTH // 4, 2, stride=2)
        self.upscale_layer_norm = nn.LayerNorm(WIDTH // 4, 1e-6)
        self.upscale_conv2 = nn.ConvTranspose2d(WIDTH // 4, WIDTH // 8, 2, stride=2)
        readers = (FeedForward(WIDTH, WIDTH, WIDTH, WIDTH // 8) for _ in range(MASKS))
        self.output_hypernetworks_mlps = nn.ModuleList(readers)
        self.iou_prediction_head = FeedForward(WIDTH, WIDTH, WIDTH, MASKS)

    def forward(self, embedding: Sequence[Tensor], points: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Four masks' logits, at the size of the embedding's finest level, and the (4,) IoUs that it expects.

        points: (n, 2), x and y from 0 to 1. labels: (n,); 0 is outside, 1 inside, 2 and 3 a box's corners.
        The first mask is for a prompt that leaves no doubt, and the others are a part, a whole and so on.
        """
        fine, middle, coarse = embedding
        outputs = [self.obj_score_token["weight"], self.iou_token["weight"], self.mask_tokens["weight"]]
        given = self._position(points) + self.point_embed["weight"][labels]
        tokens = prompt = torch.cat([*outputs, given, self.not_a_point_embed["weight"]])[None]
        centres = (torch.arange(coarse.shape[-1], device=points.device) + 0.5) / coarse.shape[-1]
        grid = self._position(torch.cartesian_prod(centres, centres).flip(1))
        photo = coarse.flatten(2).transpose(1, 2) + self.no_mask_embed["weight"]
        for layer in self.layers:
            tokens, photo = layer(tokens, photo, prompt, grid)
        attended = self.final_attn_token_to_image(tokens + prompt, photo + grid, photo)
        _, iou_token, *mask_tokens = self.layer_norm_final_attn(tokens + attended)[0, : 2 + MASKS]

        x = self.upscale_conv1(photo.transpose(1, 2).reshape(coarse.shape)) + middle
        x = functional.gelu(self.upscale_layer_norm(x.movedim(1, -1))).movedim(-1, 1)
        x = functional.gelu(self.upscale_conv2(x) + fine)[0]
        filters = [mlp(token) for mlp, token in zip(self.output_hypernetworks_mlps, mask_tokens, strict=True)]
        return torch.tensordot(torch.stack(filters), x, 1), self.iou_prediction_head(iou_token).sigmoid()

    def _position(self, points: Tensor) -> Tensor:
        angles = 2 * math.pi * (2 * points - 1) @ self.positional_embedding
        return torch.cat([angles.sin(), angles.cos()], dim=-1)


def load(folder: Path) -> Decoder:
    prefixes = "shared_image_embedding.", "prompt_encoder.", "mask_decoder.", "mask_decoder.transformer."
    return layers.load(Decoder, folder, *prefixes)
