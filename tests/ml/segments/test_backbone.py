from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from ml.cache import FeatureCache
from ml.segments.backbone import Backbone
from tests.ml.segments.scenes import example


def test_the_pretrained_backbone_sees_the_photo_and_its_mirror_image(settings, tmp_path):
    backbone = Backbone(FeatureCache(tmp_path, 10**8), Path(settings.WEIGHTS_DIR))
    photo = example(0).photo
    photo.load()[:, :24] = 0
    first, second = (
        functional.adaptive_avg_pool2d(view.permute(2, 0, 1), 8) for view in backbone.views(photo)
    )
    assert torch.dist(first, second.flip(2)) < 0.9 * torch.dist(first, second)
    embedding = backbone.embedding(photo, external=False)
    assert (embedding.dtype, embedding.shape) == (np.float16, (64,))
    assert abs(np.linalg.norm(embedding.astype(float)) - 1) < 0.01
