"""SigLIP (Zhai et al., 2023) features of a cut-out car.

Trained on captions, it encodes make, model, year and colour, and is little affected by angle or light.
Similarity to text prompts gives the colour and the viewpoint zero-shot.
"""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from transformers import SiglipVisionModel

from ml.runtime import loading
from ml.runtime.placement import placed, to_network
from ml.vehicles.photo import Pixels
from ml.weights import fetch

WIDTH = 768
GRID = 14
# Columns of patches. The nose that fills one photo is only a strip of a photo taken from the corner.
STRIPS = (slice(0, 7), slice(7, 14), slice(3, 11))
COLOURS = (
    "white", "black", "grey", "silver", "red", "blue", "green", "yellow", "orange", "brown", "beige", "purple"
)  # fmt: skip
# Degrees that one walks round the car from its nose.
VIEWS = {"front": 0.0, "front three-quarter": 45.0, "side": 90.0, "rear three-quarter": 135.0, "rear": 180.0}
SENTENCES = (
    *(f"a photo of a {colour} car" for colour in COLOURS),
    *(f"{view} view of a car" for view in VIEWS),
)
# Each sentence's unit vector, so that the text tower is never loaded. scripts/embed_sentences.py writes it.
SENTENCES_FILE = Path(__file__).with_name("sentences.safetensors")
LOGIT_SCALE = 117  # SigLIP's own scale from cosines to logits.


class SiglipOutput(NamedTuple):
    regions: Tensor  # (4, WIDTH), unit: the whole car, then each of STRIPS.
    patches: Tensor  # (GRID * GRID, WIDTH)
    colours: Tensor  # (COLOURS,) probabilities.
    turn: float  # Degrees: 0 from the front, 180 from behind, negative on the car's right.


@torch.inference_mode()
def encode(pixels: Pixels, *, weights: Path) -> SiglipOutput:
    model, colours, views = _load(weights)
    image = to_network(torch.from_numpy(pixels).permute(2, 0, 1)[None] / 127.5 - 1)
    patches = model.post_layernorm(model.encoder(model.embeddings(image)).last_hidden_state)[0]
    pooled = functional.normalize(_pooled(model.head, patches).float().cpu(), dim=1)
    probabilities = (LOGIT_SCALE * pooled @ views.T).softmax(dim=1)
    whole, left, right, _ = probabilities @ torch.tensor(list(VIEWS.values()))
    # SigLIP confuses the words left and right, but can tell which half of the image is nearer the front.
    turn = float(whole if left < right else -whole)
    paint = (LOGIT_SCALE * colours @ pooled[0]).softmax(dim=0)
    return SiglipOutput(pooled, patches.float().cpu(), paint, turn)


def _pooled(head: Any, patches: Tensor) -> Tensor:
    """(4, WIDTH): the head's answer for the whole car and for each of STRIPS, from one set of keys."""
    hidden = torch.zeros(1 + len(STRIPS), GRID, GRID, dtype=torch.bool)
    hidden[1:] = True
    for region, strip in enumerate(STRIPS, 1):
        hidden[region, :, strip] = False
    probes = head.probe[0].expand(len(hidden), -1)
    attended, _ = head.attention(probes, patches, patches, attn_mask=hidden.flatten(1).to(patches.device))
    return attended + head.mlp(head.layernorm(attended))


@loading.network
def _load(weights: Path) -> tuple[Any, Tensor, Tensor]:
    """The image tower, and the sentences for COLOURS and for VIEWS."""
    # torch computes the exact GELU four times as fast as the approximation, which is within 0.001 of it.
    model = SiglipVisionModel.from_pretrained(
        fetch("siglip", weights), use_safetensors=True, hidden_act="gelu"
    )
    embedded = load_file(SENTENCES_FILE)
    vectors = torch.stack([embedded[sentence] for sentence in SENTENCES])
    return placed(model, quantise=True), vectors[: len(COLOURS)], vectors[len(COLOURS) :]
