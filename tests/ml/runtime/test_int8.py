import copy

import numpy as np
import pytest
import torch
from django.conf import settings
from torch import nn
from torch.nn import functional

from ml import imagenet
from ml.runtime import int8
from reviewapp.images import decoding
from reviewapp.vehicles.demo import synthetic

pytestmark = pytest.mark.skipif(not int8.supported(), reason="Only x86 processors multiply in 8 bits.")


def both(network, inputs):
    """The exact outputs and the quantised ones."""
    exact = nn.Sequential(network).requires_grad_(False)
    quantised = copy.deepcopy(exact)
    int8.quantise(quantised)
    return exact(inputs), quantised(inputs)


def error(exact, found, dim=None):
    return ((found - exact).norm(dim=dim) / exact.norm(dim=dim)).max()


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_a_huge_token_costs_the_others_no_precision():
    tokens = torch.randn(2, 9, 64)
    tokens[0, 0] *= 1000
    exact, found = both(nn.Linear(64, 48), tokens)
    assert 0 < error(exact, found, dim=-1) < 0.03


def test_the_largest_products_do_not_overflow():
    layer = nn.Conv2d(64, 8, 1, bias=False)
    nn.init.ones_(layer.weight)
    exact, found = both(layer, torch.ones(1, 64, 3, 3))
    assert torch.allclose(exact, found, rtol=0.01)


@pytest.mark.parametrize(("side", "stride", "padding"), [(1, 1, 0), (1, 2, 0), (3, 1, 1), (3, 2, 1)])
@pytest.mark.parametrize("lowest", [0, -1])
def test_a_convolution_gives_what_the_exact_one_does(side, stride, padding, lowest):
    exact, found = both(nn.Conv2d(16, 24, side, stride, padding), torch.randn(2, 16, 7, 10).clamp_min(lowest))
    assert found.shape == exact.shape
    assert 0 < error(exact, found) < 0.03


def test_blank_inputs_give_the_bias_and_are_left_unchanged():
    for layer, inputs in (
        (nn.Linear(16, 4), torch.zeros(3, 16)),
        (nn.Conv2d(16, 4, 1), torch.zeros(1, 16, 2, 2)),
    ):
        assert torch.allclose(*both(layer, inputs))
        assert not inputs.any()


def test_dinov2_keeps_its_features():
    photo = decoding.upright(synthetic.photo("red", "AB123CD", shot=1)).resize((140, 140))
    network = imagenet.timm_model("dinov2", settings.WEIGHTS_DIR, dynamic_img_size=True)
    exact, found = both(network, imagenet.normalise(torch.from_numpy(np.array(photo)))[None])
    assert 0.99 < functional.cosine_similarity(exact, found) < 1
