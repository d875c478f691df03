from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import Sam2Config, Sam2Model

from ml import imagenet
from ml.cache import FeatureCache
from ml.segments import prompting
from ml.segments.arrays import Photo
from ml.segments.sam import decoder, encoder
from ml.weights import fetch
from reviewapp.claims.demo.synthetic import PARTS, claims


def test_clicks_and_boxes_outline_a_part_of_a_photo_prepared_once(settings, tmp_path):
    _, front = claims(1, seed=0)
    loads = []
    photo = Photo("front", lambda: loads.append(1) or np.asarray(front.image))
    where = {"cache": FeatureCache(tmp_path, 10**8), "weights": Path(settings.WEIGHTS_DIR)}
    (value,) = (value for value, name in PARTS.items() if name == "grille")
    grille, size = front.parts == value, front.image.size
    xy = np.argwhere(grille)[:, ::-1] / size
    (left, top), (right, bottom) = xy.min(axis=0), xy.max(axis=0)
    click, box = (0.75 * left + 0.25 * right, (top + bottom) / 2, True), (left, top, right, bottom)
    prompting.prepare(photo, **where)
    prompting.prepare(photo, **where)
    for points, around in (([click], None), ([], box), ([click, (0.02, 0.02, False)], box)):
        mask = prompting.outline(photo, points=points, box=around, size=size, **where)
        assert (mask & grille).sum() / (mask | grille).sum() > 0.75
    assert len(loads) == 1


@torch.inference_mode()
def test_the_network_computes_what_that_of_transformers_does(settings):
    folder, side = fetch("sam2", Path(settings.WEIGHTS_DIR)), 448
    config = Sam2Config.from_json_file(folder / "config.json")
    config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    config.mask_decoder_config.dynamic_multimask_via_stability = False
    with torch.device("meta"):
        reference = Sam2Model(config).eval()
    reference.load_state_dict(load_file(folder / "model.safetensors"), strict=False, assign=True)
    _, front = claims(1, seed=0)
    pixels = imagenet.normalise(torch.tensor(np.asarray(front.image.resize((side, side)))))[None]
    points, labels = (
        torch.tensor([[0.2, 0.3], [0.8, 0.7], [0.5, 0.6], [0.3, 0.4]]),
        torch.tensor([2, 3, 1, 0]),
    )
    given = {"input_points": points[None, None] * side - 0.5, "input_labels": labels[None, None]}
    one = reference(pixels, **given, multimask_output=False)
    three = reference(image_embeddings=one.image_embeddings, **given)
    logits, scores = decoder.load(folder)(encoder.load(folder)(pixels), points, labels)
    for ours, name in ((logits, "pred_masks"), (scores, "iou_scores")):
        torch.testing.assert_close(ours, torch.cat([one[name], three[name]], dim=2)[0, 0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("points", [[], [(0.5, 0.5, False)], [(1.5, 0.5, True)], [(np.nan, 0.5, True)]])
def test_a_prompt_must_point_at_something_on_the_photo(points):
    with pytest.raises(ValueError, match="Click"):
        prompting.outline(None, points=points, box=None, size=(4, 4), cache=None, weights=None)


def test_a_part_is_preferred_to_the_whole_car_and_to_a_doubtful_speck():
    assert prompting.part_sized(np.array([0.5, 0.002, 0.04]), np.array([0.98, 0.1, 0.6])) == 2


def test_specks_and_holes_go_unless_they_were_clicked():
    logits = np.full((100, 100), -1, np.float32)
    logits[10:60, 10:60] = logits[70:90, 10:30] = 1
    expected = logits > 0
    logits[80, 80] = logits[90, 90] = 1
    logits[20, 20] = logits[30, 30] = -1
    expected[90, 90], expected[30, 30] = True, False
    assert ((prompting.cleaned(logits, [(0.905, 0.905)], [(0.305, 0.305)]) > 0) == expected).all()
