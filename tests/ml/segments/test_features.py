import cv2
import numpy as np
import pytest
from scipy.special import softmax

from ml.segments import model, quality
from ml.segments.arrays import Output, Truth
from ml.segments.features import SETS, describe
from tests.ml.segments import reference


def random_output(random):
    """From one-pixel strips to blobs with interiors, with classes in any order, some never predicted."""
    classes = tuple(random.permutation([0, 3, 7, 200, 254])[: random.integers(2, 6)].tolist())
    height, width = random.integers(1, 13, 2).tolist()
    coarse = 2 * random.normal(size=(len(classes), *random.integers(1, 7, 2)))
    logits = np.stack([cv2.resize(plane, (width, height)) for plane in coarse])
    norm, disagreement = random.random((2, height, width), np.float32)
    probabilities = softmax(logits, axis=0).astype(np.float32)
    return Output(probabilities, classes, norm if random.random() < 0.7 else None, disagreement)


@pytest.mark.parametrize("seed", range(40))
def test_segments_features_and_qualities_equal_the_plain_reference(seed):
    random = np.random.default_rng(seed)
    output = random_output(random)
    mask = np.array(output.classes, np.uint8)[output.probabilities.argmax(axis=0)]
    truth = np.where(random.random(mask.shape) < 0.7, np.roll(mask, 1, axis=1), 3)
    ids, segments, maps = describe(output)
    overlap = quality.overlap(ids, segments.classes, Truth(lambda: truth, frozenset(output.classes)))
    expected = reference.segments(mask)
    assert len(segments.classes) == len(expected)
    assert (segments.classes[ids] == mask).all()
    assert ("gradient" in maps) == (output.feature_norm is not None)
    for segment in expected:
        (k,) = {ids[pixel] for pixel in segment}
        paper, context = ({n: c[k] for n, c in each.items()} for each in (segments.paper, segments.context))
        assert paper == pytest.approx(reference.features(output, mask, segment), abs=1e-5)
        assert context == pytest.approx(reference.context(output, mask, segment), abs=1e-3)
        assert segments.probabilities[k] == pytest.approx(reference.probabilities(output, segment), abs=1e-5)
        assert segments.removed[k] == reference.removed(mask, segment)
        found = overlap.precision[k], overlap.iou[k], overlap.iou_adj[k]
        assert found == pytest.approx(reference.qualities(mask, truth, segment))
    assert overlap.miou(segments.removed) == pytest.approx(quality.miou(segments.removed[ids], truth))


@pytest.mark.parametrize("channels", [1, 3])
def test_a_photo_of_one_certain_class_is_one_segment_with_finite_features(channels):
    probabilities = np.zeros((channels, 4, 5), np.float32)
    probabilities[0] = 1
    _, segments, _ = describe(Output(probabilities, tuple(range(channels))))
    assert segments.classes.tolist() == [0]
    assert segments.paper["boundary_share"] == segments.paper["entropy"] == 0
    assert all(np.isfinite(segments.table(name, [0, 9])).all() for name in SETS)


def test_noise_with_more_segments_than_ids_can_number_is_made_coarser(monkeypatch):
    monkeypatch.setattr(model, "MAX_SEGMENTS", 16 * 16)
    noise = np.random.default_rng(0).dirichlet(np.ones(20), (32, 32)).astype(np.float32).transpose(2, 0, 1)
    found = model.segmented(Output(noise, tuple(range(20))))
    ids, segments = found.ids, found.segments
    assert ids.shape == (32, 32)
    assert ids.max() + 1 == len(segments.classes) <= 16 * 16
