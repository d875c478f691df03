import copy

import pytest
import timm
import torch
from torch import nn

from ml.runtime.device import device
from ml.runtime.placement import placed


@pytest.mark.parametrize("name", ["resnet18", "test_efficientnet"])
def test_folding_batch_norms_changes_no_result(name):
    torch.manual_seed(0)
    network, photos = timm.create_model(name), torch.rand(2, 3, 32, 32)
    for norm in (each for each in network.modules() if isinstance(each, nn.BatchNorm2d)):
        for values in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            nn.init.uniform_(values, 0.5, 1.5)
    folded = placed(copy.deepcopy(network), dtype=torch.float32)
    assert not any(isinstance(each, nn.BatchNorm2d) for each in folded.modules())
    assert torch.allclose(folded(photos.to(device())).cpu(), network.eval()(photos), atol=1e-3)
