"""SigLIP (Zhai et al., 2023) features of a cut-out car.

Trained on captions, it encodes make, model, year and colour, and is little affected by angle or light.
Similarity to text prompts gives the colour and the viewpoint zero-shot.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional
from transformers import SiglipModel

from ml.runtime.device import device, precision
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
LOGIT_SCALE = 117  # SigLIP's own scale from cosines to logits.


class SiglipOutput(NamedTuple):
    regions: Tensor  # (4, WIDTH), unit: the whole car, then each of STRIPS.
    patches: Tensor  # (GRID * GRID, WIDTH)
    colours: Tensor  # (COLOURS,) probabilities.
    turn: float  # Degrees: 0 from the front, 180 from behind, negative on the car's right.


@torch.inference_mode()
def encode(pixels: Pixels, *, weights: Path) -> SiglipOutput:
    model, colours, views = _load(weights)
    seen = model((torch.from_numpy(pixels).permute(2, 0, 1)[None] / 127.5 - 1).to(device(), precision()))
    patches = seen.last_hidden_state[0]
    strips = [model.head(patches.view(1, GRID, GRID, -1)[:, :, strip].flatten(1, 2)) for strip in STRIPS]
    pooled = functional.normalize(torch.cat([seen.pooler_output, *strips]).float().cpu(), dim=1)
    probabilities = (LOGIT_SCALE * pooled @ views.T).softmax(dim=1)
    whole, left, right, _ = probabilities @ torch.tensor(list(VIEWS.values()))
    # SigLIP confuses the words left and right, but can tell which half of the image is nearer the front.
    turn = float(whole if left < right else -whole)
    paint = (LOGIT_SCALE * colours @ pooled[0]).softmax(dim=0)
    return SiglipOutput(pooled, patches.float().cpu(), paint, turn)


@functools.cache
def _load(weights: Path) -> tuple[Any, Tensor, Tensor]:
    """The image tower, and the sentences for COLOURS and for VIEWS as unit vectors."""
    folder = fetch("siglip", weights)
    model: Any = SiglipModel.from_pretrained(folder, use_safetensors=True, dtype=precision())
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    # It was trained on sentences padded to the full length with their end mark.
    tokenizer.enable_padding(
        length=model.config.text_config.max_position_embeddings, pad_id=tokenizer.token_to_id("</s>")
    )
    sentences = [f"a photo of a {colour} car" for colour in COLOURS]
    sentences += [f"{view} view of a car" for view in VIEWS]
    ids = torch.tensor([tokenizer.encode(sentence).ids for sentence in sentences])
    vectors = functional.normalize(model.text_model(ids).pooler_output.float(), dim=1)
    return model.vision_model.to(device()), vectors[: len(COLOURS)], vectors[len(COLOURS) :]
