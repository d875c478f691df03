"""Writes the vectors of the sentences that a car is compared with. Run it after changing a sentence."""

import torch
from safetensors.torch import save_file
from torch.nn import functional
from transformers import PreTrainedTokenizerFast, SiglipTextModel

from ml.vehicles.car.siglip import SENTENCES, SENTENCES_FILE
from ml.weights import CATALOGUE


@torch.inference_mode()
def main() -> None:
    repo, revision = CATALOGUE["siglip"].repo, CATALOGUE["siglip"].revision
    model = SiglipTextModel.from_pretrained(repo, revision=revision)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(repo, revision=revision)
    # It was trained on sentences padded to the full length.
    length = model.config.max_position_embeddings
    ids = tokenizer(list(SENTENCES), padding="max_length", max_length=length, return_tensors="pt").input_ids
    vectors = functional.normalize(model(ids).pooler_output, dim=1)
    save_file({text: each.clone() for text, each in zip(SENTENCES, vectors, strict=True)}, SENTENCES_FILE)


if __name__ == "__main__":
    main()
