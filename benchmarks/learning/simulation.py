"""The labelling loop, with the data set's labels in place of a person."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from benchmarks.learning.data import Split
from ml.renderings import acquisition
from ml.renderings.learner import Learner, Model


def fit(learner: Learner, pool: Split, asked: NDArray[np.intp], seed: int) -> Model:
    """The only place where labels reach a learner, and only those that were asked for."""
    labels = dict(zip(asked.tolist(), pool.defective[asked].tolist(), strict=True))
    return learner.fit(pool.renderings, labels, seed=seed)


def random_order(learner: Learner, pool: Split, budgets: Sequence[int], seed: int) -> Iterator[Model]:
    """A model for each number of labels."""
    order = np.random.default_rng(seed).permutation(len(pool.rows))
    for budget in budgets:
        yield fit(learner, pool, order[:budget], seed)


def deal_order(learner: Learner, pool: Split, budgets: Sequence[int], seed: int) -> Iterator[Model]:
    """A model for each number of labels, each of which chooses the labels for the next."""
    queue = learner.first_order(pool.renderings, seed=seed)
    asked = queue[:0]
    model = None
    for budget in budgets:
        if model:
            rest = np.setdiff1d(np.arange(len(pool.rows)), asked)
            scores = model.score([pool.renderings[index] for index in rest])
            queue = rest[acquisition.order(scores.margin, scores.signature, seed=seed)]
        asked = np.concatenate([asked, queue[: budget - len(asked)]])
        model = fit(learner, pool, asked, seed)
        yield model


ORDERS = {"deal": deal_order, "random": random_order}
