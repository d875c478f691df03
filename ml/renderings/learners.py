"""The rendering learners, by name. Importing this module loads torch."""

from pathlib import Path

from ml.cache import FeatureCache
from ml.renderings.learner import Learner
from ml.renderings.paper.learner import PaperLearner
from ml.renderings.position.learner import PositionLearner


def create(name: str, *, cache: FeatureCache, weights: Path) -> Learner:
    """`weights` is the folder that pretrained models are kept in, and downloaded to when first needed."""
    if name == "position":
        return PositionLearner(cache=cache, weights=weights)
    if name == "paper":
        return PaperLearner(cache=cache)
    raise ValueError(f"There is no rendering learner called {name!r}.")
