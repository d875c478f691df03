"""The evidential head: a few measurements of a rendering in, a Dirichlet over ok and defective out."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ml.renderings import evidential

EPOCHS = 100
FOLDS = 5
# For the anomaly score, the similarity to a labelled fault and to an ok rendering, and `Appearance`.
PRIOR_WEIGHTS = torch.tensor([4.0, 6.0, -6.0, 6.0])
# L2 penalties that pull the weights towards the prior, and the evidence offset towards zero.
WEIGHT_PENALTY, OFFSET_PENALTY = 2.0, 0.5


@dataclass(frozen=True)
class Head:
    weight: Tensor  # (measurements,)
    bias: Tensor  # (2,): the score's offset, and how much score it takes to give evidence.

    def score(self, measurements: Tensor) -> Tensor:
        return measurements @ self.weight + self.bias[0]

    def alpha(self, score: Tensor) -> Tensor:
        return _alpha(score, self.bias[1])


def fit(measurements: Tensor, defective: Tensor) -> tuple[Head, Tensor]:
    """The head, and each label's score from a head that was fitted without its fold.

    Labels chosen by margin all lie near the boundary, where chance can reverse a trend. So the weights
    keep the signs of `PRIOR_WEIGHTS`, and are drawn to its sizes.
    """
    prior = PRIOR_WEIGHTS[: measurements.shape[1]]
    fold = torch.empty(len(defective), dtype=torch.long)
    fold[defective.long().argsort(stable=True)] = torch.arange(len(defective)) % FOLDS
    # All heads train side by side; the last leaves nothing out.
    used = fold != torch.arange(FOLDS + 1)[:, None]
    target = defective.long().repeat(FOLDS + 1)
    centre = (
        measurements[defective].quantile(0.25, dim=0) + measurements[~defective].quantile(0.75, dim=0)
    ) / 2
    log_scale = torch.zeros(FOLDS + 1, len(prior), requires_grad=True)
    bias = torch.zeros(FOLDS + 1, 2, requires_grad=True)
    optimiser = torch.optim.Adam([log_scale, bias], lr=0.1)
    with torch.enable_grad():
        for epoch in range(EPOCHS):
            score = (prior * log_scale.exp()) @ (measurements - centre).T + bias[:, :1]
            losses = evidential.loss(_alpha(score, bias[:, 1:]).flatten(0, 1), target, epoch)
            penalty = WEIGHT_PENALTY * log_scale.square().sum() + OFFSET_PENALTY * bias[:, 1].square().sum()
            optimiser.zero_grad()
            ((losses * used.flatten()).sum() + penalty).backward()
            optimiser.step()
    weight = prior * log_scale.detach().exp()
    offset = bias.detach() - torch.stack([weight @ centre, torch.zeros(FOLDS + 1)], dim=1)
    out_of_fold = (measurements * weight[fold]).sum(dim=1) + offset[fold, 0]
    return Head(weight[-1].clone(), offset[-1].clone()), out_of_fold


def _alpha(score: Tensor, evidence_offset: Tensor) -> Tensor:
    return evidential.dirichlet(torch.stack([-score - evidence_offset, score - evidence_offset], dim=-1))
