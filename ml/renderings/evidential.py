"""Deep evidential active learning (DEAL; Hemmer, Kühl and Schöffer, 2020).

alpha is always (items, classes): the parameters of a Dirichlet over ok (0) and defective (1).
"""

import math

import torch
from torch import Tensor

# Epochs over which the loss's regulariser grows to its full weight.
ANNEALING_EPOCHS = 50


def dirichlet(outputs: Tensor) -> Tensor:
    """One plus non-negative evidence, the form in which `vacuity` lies between 0 and 1."""
    return 1 + torch.nn.functional.softplus(outputs)


def loss(alpha: Tensor, target: Tensor, epoch: int) -> Tensor:
    """Each item's negative log marginal likelihood, plus a penalty on evidence for the wrong class."""
    truth = torch.nn.functional.one_hot(target, alpha.shape[1]).bool()
    likelihood = alpha.sum(dim=1).log() - (alpha * truth).sum(dim=1).log()
    return likelihood + min(1, epoch / ANNEALING_EPOCHS) * _kl_to_uniform(alpha.masked_fill(truth, 1))


def _kl_to_uniform(alpha: Tensor) -> Tensor:
    strength = alpha.sum(dim=1, keepdim=True)
    normaliser = strength.squeeze(1).lgamma() - alpha.lgamma().sum(dim=1) - math.lgamma(alpha.shape[1])
    return normaliser + ((alpha - 1) * (alpha.digamma() - strength.digamma())).sum(dim=1)


def p_defective(alpha: Tensor) -> Tensor:
    return alpha[:, 1] / alpha.sum(dim=1)


def margin(alpha: Tensor) -> Tensor:
    """DEAL's acquisition score; the smallest is labelled first."""
    best, runner_up = alpha.topk(2).values.unbind(dim=1)
    return best - runner_up


def vacuity(alpha: Tensor) -> Tensor:
    """1 with no evidence for any class, towards 0 with much."""
    return alpha.shape[1] / alpha.sum(dim=1)
