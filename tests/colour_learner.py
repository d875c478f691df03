"""A learner that takes no time, for tests of the loop around it: red images are defective."""

from dataclasses import dataclass, field

import numpy as np

from ml.progress import silent
from ml.renderings.learner import Scores


@dataclass
class ColourModel:
    inverted: bool
    threshold = 0.5

    def score(self, renderings, progress=silent):
        pixels = [rendering.load() for rendering in renderings]
        count = len(pixels)
        # The corner holds a tiny image's seed, which gives each a margin of its own.
        doubt = np.array([image[0, 0, 2] / 1000 for image in pixels], np.float32)
        defective = np.array([image[-1, -1, 0] > 128 for image in pixels]) != self.inverted
        return Scores(
            p_defective=np.where(defective, 0.9 - doubt, 0.1 + doubt).astype(np.float32),
            margin=1 - doubt,
            uncertainty=doubt,
            signature=np.full((count, 4), 0.5, np.float16),
            heat=np.zeros((count, 3, 4), np.uint8),
            box=np.tile(np.float32([0.25, 0.25, 0.75, 0.75]), (count, 1)),
            nearest_ok=[""] * count,
            unfamiliar=np.zeros(count, bool),
        )

    def save(self, folder):
        (folder / "inverted.json").write_text(str(int(self.inverted)))


@dataclass
class ColourLearner:
    # Whether the next model gets everything wrong.
    inverted: bool = False
    # For each fit, the keys of its pool.
    pools: list = field(default_factory=list)

    def meanwhile(self, progress):
        """Called in the middle of fitting and of ordering; tests replace it."""

    def first_order(self, pool, *, seed, progress=silent):
        self.meanwhile(progress)
        return np.arange(len(pool))

    def fit(self, pool, defective, *, seed, progress=silent):
        self.pools.append({rendering.key for rendering in pool})
        self.meanwhile(progress)
        return ColourModel(self.inverted)

    def load(self, folder):
        return ColourModel((folder / "inverted.json").read_text() == "1")
