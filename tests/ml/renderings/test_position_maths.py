from dataclasses import replace

import pytest
import torch

from ml.renderings.position import head, threshold
from ml.renderings.position.expectation import Expectation
from ml.renderings.position.sample import Sample
from ml.renderings.position.tiles import DEPTH, TILES


def test_a_reference_is_predicted_as_if_it_had_been_left_out():
    coordinates = (10 * torch.randn(12, TILES, DEPTH, generator=torch.Generator().manual_seed(0))).half()
    unused = torch.empty(12)
    visible = torch.ones(12, TILES, dtype=torch.bool)
    sample = Sample(
        list("abcdefghijkl"), torch.zeros(TILES, DEPTH, DEPTH), coordinates, visible, unused, unused
    )
    model, deviation = Expectation.fit(sample, torch.arange(12))
    without = replace(model, keys=model.keys[1:], references=model.references[1:])
    torch.testing.assert_close(
        deviation.residual[0], without.deviation(sample).residual[0], atol=1e-3, rtol=0
    )


def test_a_label_has_no_say_in_its_own_out_of_fold_score():
    measurements = torch.randn(40, 3, generator=torch.Generator().manual_seed(0))
    defective = measurements[:, 0] > 0
    # Only this label shows that the second measurement matters.
    measurements[:, 1] = 0
    measurements[0], defective[0] = torch.tensor([-2.0, 1, 0]), True
    fitted, out_of_fold = head.fit(measurements, defective)
    assert out_of_fold[0] < 0 < fitted.score(measurements)[0]


@pytest.mark.parametrize("wrong", [0, 0.05])
def test_the_threshold_favours_recall_as_f2_does_whatever_share_of_labels_is_wrong(wrong):
    generator = torch.Generator().manual_seed(0)
    scores = 6 * torch.randn(3000, generator=generator)
    defective = torch.rand(3000, generator=generator) < scores.sigmoid()
    said = defective ^ (torch.rand(3000, generator=generator) < wrong)
    # F2 is best where the chance of a fault is a fifth of that F2.
    assert threshold.choose(scores, scores, said).sigmoid() == pytest.approx(0.95 / 5, abs=0.05)
