import math

import pytest
import torch
from torch.distributions import Dirichlet, kl_divergence

from ml.renderings import evidential

ALPHA = torch.tensor([[3.0, 1.0], [2.0, 6.0]])
TARGET = torch.tensor([0, 0])


def test_the_loss_starts_as_the_marginal_likelihood():
    assert evidential.loss(ALPHA, TARGET, epoch=0).tolist() == pytest.approx([math.log(4 / 3), math.log(4)])


@pytest.mark.parametrize(("epoch", "weight"), [(25, 0.5), (50, 1), (90, 1)])
def test_only_misleading_evidence_is_penalised_and_more_with_time(epoch, weight):
    kl = kl_divergence(Dirichlet(torch.tensor([1.0, 6.0])), Dirichlet(torch.ones(2))).item()
    penalty = evidential.loss(ALPHA, TARGET, epoch) - evidential.loss(ALPHA, TARGET, 0)
    assert penalty.tolist() == pytest.approx([0, weight * kl], abs=1e-5)


def test_probability_margin_and_vacuity():
    assert evidential.p_defective(ALPHA).tolist() == [0.25, 0.75]
    assert evidential.margin(ALPHA).tolist() == [2, 4]
    assert evidential.vacuity(ALPHA).tolist() == [0.5, 0.25]
