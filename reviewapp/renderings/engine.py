"""Runs a rendering learner on one car model and view. Importing this loads torch."""

from collections.abc import Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ml.progress import Progress
from ml.renderings import audit, learners
from ml.renderings.learner import Learner, Model, Rendering
from reviewapp.images import files
from reviewapp.projects.models import Item, Side
from reviewapp.renderings import audits, ordering, piling
from reviewapp.renderings.forms import DEFAULT_LEARNER
from reviewapp.renderings.labels import CLASSES, DEFECTIVE, OK
from reviewapp.review import interleaving
from reviewapp.review.models import Source
from reviewapp.review.ranking import Ranking
from reviewapp.training.engine import Engine, Recipe, resources
from reviewapp.training.models import ModelVersion, Prediction

SEED = 0
# No learner looks closer than this, and a larger image would only cost memory.
LONGEST_SIDE = 2048
# Fewer unfamiliar renderings than this in a batch are rare faults, not a new option, and are forwarded.
DRIFT_COUNT, DRIFT_SHARE = 3, 0.04


def _learner(name: str) -> Learner:
    return learners.create(name, **resources())


def _png(heat: NDArray[np.uint8]) -> bytes:
    file = BytesIO()
    PIL.Image.fromarray(heat).save(file, "PNG", compress_level=1)
    return file.getvalue()


class RenderingsEngine(Engine[Model]):
    def _pixels(self, sha256: str) -> NDArray[np.uint8]:
        return files.pixels(self.scope.project, sha256, LONGEST_SIDE)

    def _renderings(self, items: Sequence[Item]) -> list[Rendering]:
        return [Rendering(item.image.sha256, partial(self._pixels, item.image.sha256)) for item in items]

    def recipe(self, training_items: Sequence[Item]) -> Recipe:
        decisions = [
            item.decision_id for item in training_items if item.decision_id and item.label in CLASSES
        ]
        learner = self.scope.project.options.get("learner", DEFAULT_LEARNER)
        return Recipe(training_items, decisions, {"learner": learner}, SEED)

    def fit(self, recipe: Recipe, progress: Progress) -> Model:
        labels = {i: item.label == DEFECTIVE for i, item in enumerate(recipe.items) if item.label in CLASSES}
        learner = _learner(recipe.settings["learner"])
        return learner.fit(self._renderings(recipe.items), labels, seed=recipe.seed, progress=progress)

    def save(self, model: Model, folder: Path) -> dict[str, float]:
        model.save(folder)
        return {DEFECTIVE: float(model.threshold)}

    def load(self, version: ModelVersion, folder: Path) -> Model:
        return _learner(version.settings["learner"]).load(folder)

    def predict(self, model: Model, items: Sequence[Item], progress: Progress) -> list[Prediction]:
        scores = model.score(self._renderings(items), progress)
        drifted = scores.unfamiliar.sum() >= max(DRIFT_COUNT, DRIFT_SHARE * len(items))
        return [
            Prediction(
                label=DEFECTIVE if scores.p_defective[i] >= model.threshold else OK,
                score=float(scores.p_defective[i]),
                uncertainty=float(scores.uncertainty[i]),
                margin=float(scores.margin[i]),
                unfamiliar=bool(drifted and scores.unfamiliar[i]),
                details={
                    "box": [round(float(x), 4) for x in scores.box[i]],
                    "nearest_ok": scores.nearest_ok[i],
                },
                signature=scores.signature[i].astype(np.float16).tobytes(),
                heat=_png(scores.heat[i]),
            )
            for i in range(len(items))
        ]

    def objection(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> str:
        judged = [
            (item.label, new.label, item.prediction.label)
            for item, new in zip(items, predictions, strict=True)
            if item.side == Side.HELD_OUT and item.label in CLASSES and hasattr(item, "prediction")
        ]
        if judged and audit.clearly_worse(*(np.array(judged) == DEFECTIVE).T):
            return f"its F2 on {len(judged)} held-out labels was clearly below the active version's."
        return ""

    def keep_evidence(
        self, version: ModelVersion, items: Sequence[Item], predictions: Sequence[Prediction]
    ) -> None:
        audits.keep_frame(self.scope.project, version, items, predictions)

    def first_ranking(self, items: Sequence[Item], progress: Progress) -> Ranking:
        pool = [index for index, item in enumerate(items) if item.side == Side.TRAINING]
        # The default learner's outliers are a good start whichever learner is trained later.
        renderings = self._renderings([items[index] for index in pool])
        asked = []
        if pool:
            order = _learner(DEFAULT_LEARNER).first_order(renderings, seed=SEED, progress=progress)
            asked = [(pool[index], Source.ACQUISITION) for index in order]
        return interleaving.merge(items, asked, audits.in_random_order(self.scope.project, items))

    def digest(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
        piling.lay(self.scope, items, predictions)

    def ranking(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Ranking:
        return ordering.by_predictions(self.scope.project, items, predictions)
