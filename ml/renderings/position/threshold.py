"""The score from which renderings are forwarded as defective."""

import torch
from torch import Tensor


def calibrated_probability(scores: Tensor, labelled_scores: Tensor, defective: Tensor) -> Tensor:
    """The probability that each score is truly defective, from out-of-fold scores and their labels.

    It averages logistic curves by their likelihood, allowing that a share of the labels is wrong.
    """
    slope, middle, wrong = torch.cartesian_prod(
        torch.logspace(-1.25, 0.5, 12),
        torch.linspace(-8, 8, 49),
        torch.tensor([0.002, 0.02, 0.05, 0.1]),
    ).T[:, :, None]
    p_labelled_defective = wrong + (1 - 2 * wrong) * torch.sigmoid(slope * (labelled_scores - middle))
    posterior = (
        torch.where(defective, p_labelled_defective, 1 - p_labelled_defective).log().sum(dim=1).softmax(dim=0)
    )
    return posterior @ torch.sigmoid(slope * (scores - middle))


def choose(scores: Tensor, labelled_scores: Tensor, defective: Tensor) -> Tensor:
    """The cut with the best expected F2 over the pool's scores, which unlike the labels are unbiased."""
    ranked = scores.sort(descending=True).values
    found = calibrated_probability(ranked, labelled_scores, defective).cumsum(dim=0)
    best = int((5 * found / (4 * found[-1] + torch.arange(1, len(ranked) + 1))).argmax())
    # Where the pool leaves a gap, stay near its ok side: the next fault may be subtler than the known ones.
    return torch.lerp(ranked[min(best + 1, len(ranked) - 1)], ranked[best], 0.2)
