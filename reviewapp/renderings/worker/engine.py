"""Runs a rendering learner on one car model and view. Importing this loads torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ml.progress import Progress
from ml.renderings import audit, learners
from ml.renderings.learner import Learner, Model, Rendering
from reviewapp.images import backdrops, files
from reviewapp.images.encoding import encode
from reviewapp.projects.models import Item, Split
from reviewapp.renderings.labels import CLASSES, DEFECTIVE, OK
from reviewapp.renderings.services import audits, superseded
from reviewapp.renderings.web.forms import DEFAULT_LEARNER
from reviewapp.renderings.worker import clustering, ordering
from reviewapp.review import ranking
from reviewapp.review.models import Prediction, Source
from reviewapp.review.ranking import Ranking
from reviewapp.training.engine import Engine, TrainingSet, resources
from reviewapp.training.models import ModelVersion

SEED = 0
# No learner looks closer than this, and a larger image would only cost memory.
LONGEST_SIDE = 2048
# Fewer unfamiliar renderings than this in a batch are rare faults, not a new option, and are forwarded.
DRIFT_COUNT, DRIFT_SHARE = 3, 0.04
# A new version is also judged on this many of the newest held-out labels of replaced images.
MOST_REJUDGED = 2000
# What a model sees where a rendering is transparent. A version keeps the one that it was trained with.
BACKDROPS = {"white": backdrops.white, "magenta": backdrops.magenta}
BACKDROP = "magenta"
# Of the versions and the cached features that do not name theirs.
UNNAMED_BACKDROP = "white"


@dataclass(frozen=True)
class TrainingData(TrainingSet):
    """Adds the labels of images that newer renders have replaced, as they were when training began."""

    earlier_training: Sequence[superseded.Label] = ()
    earlier_held_out: Sequence[superseded.Label] = ()


@dataclass(frozen=True)
class Bundle:
    model: Model
    backdrop: str
    # Only a model that has just been fitted is evaluated on these.
    earlier_held_out: Sequence[superseded.Label] = ()


# A new model's predictions for the replaced held-out images.
Evaluation = dict[superseded.Label, Prediction]


def _learner(name: str, backdrop: str) -> Learner:
    cache, weights = resources()["cache"], resources()["weights"]
    cache = cache if backdrop == UNNAMED_BACKDROP else cache.variant(f"on {backdrop}")
    return learners.create(name, cache=cache, weights=weights)


class RenderingsEngine(Engine[Bundle]):
    def _renderings(
        self, backdrop: str, items: Sequence[Item], earlier: Sequence[superseded.Label] = ()
    ) -> list[Rendering]:
        pixels = partial(files.pixels, self.scope.project, longest=LONGEST_SIDE, backdrop=BACKDROPS[backdrop])
        images = [(item.pk, item.image.sha256) for item in items] + [(o.item_id, o.sha256) for o in earlier]
        again = {item.pk for item in items if item.revision > 1} | {old.item_id for old in earlier}
        twins = superseded.images(again)
        return [Rendering(sha256, partial(pixels, sha256), twins.get(pk, ())) for pk, sha256 in images]

    def training_set(self, training_items: Sequence[Item]) -> TrainingData:
        earlier = superseded.labels(self.scope)
        training = superseded.adding_to(training_items, earlier)
        held_out = [old for old in earlier if old.split == Split.HELD_OUT][:MOST_REJUDGED]
        decisions = [
            *(item.decision_id for item in training_items if item.decision_id and item.label in CLASSES),
            *(old.decision_id for old in training),
        ]
        settings = {
            "learner": self.scope.project.options.get("learner", DEFAULT_LEARNER),
            "backdrop": BACKDROP,
        }
        return TrainingData(training_items, decisions, settings, SEED, training, held_out)

    def fit(self, data: TrainingSet, progress: Progress) -> Bundle:
        assert isinstance(data, TrainingData)
        # An image that is known to be ok takes the place of its twin that nobody has judged.
        known_ok = {old.item_id for old in data.earlier_training if old.label == OK}
        items = [item for item in data.items if item.label in CLASSES or item.pk not in known_ok]
        backdrop = data.settings["backdrop"]
        pool = self._renderings(backdrop, items, data.earlier_training)
        given = [item.label for item in items] + [old.label for old in data.earlier_training]
        labels = {i: label == DEFECTIVE for i, label in enumerate(given) if label in CLASSES}
        learner = _learner(data.settings["learner"], backdrop)
        model = learner.fit(pool, labels, seed=data.seed, progress=progress)
        return Bundle(model, backdrop, data.earlier_held_out)

    def save(self, model: Bundle, folder: Path) -> dict[str, float]:
        model.model.save(folder)
        return {DEFECTIVE: float(model.model.threshold)}

    def load(self, version: ModelVersion, folder: Path) -> Bundle:
        backdrop = version.settings.get("backdrop", UNNAMED_BACKDROP)
        return Bundle(_learner(version.settings["learner"], backdrop).load(folder), backdrop)

    def predict(self, model: Bundle, items: Sequence[Item], progress: Progress) -> list[Prediction]:
        return self._predict(model.model, self._renderings(model.backdrop, items), progress)

    def _predict(self, model: Model, renderings: Sequence[Rendering], progress: Progress) -> list[Prediction]:
        scores = model.score(renderings, progress)
        drifted = scores.unfamiliar.sum() >= max(DRIFT_COUNT, DRIFT_SHARE * len(renderings))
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
                heat=encode(scores.heat[i], "PNG", compress_level=1),
            )
            for i in range(len(renderings))
        ]

    def evaluate(self, model: Bundle, items: Sequence[Item], progress: Progress) -> Evaluation:
        if not (earlier := model.earlier_held_out):
            return {}
        predictions = self._predict(model.model, self._renderings(model.backdrop, [], earlier), progress)
        return dict(zip(earlier, predictions, strict=True))

    def promotion_blocker(
        self, items: Sequence[Item], predictions: Sequence[Prediction], evaluation: Evaluation
    ) -> str:
        # Whether each is defective, and whether the new and the active version say so.
        judged = [
            (item.label == DEFECTIVE, new.label == DEFECTIVE, item.prediction.label == DEFECTIVE)
            for item, new in zip(items, predictions, strict=True)
            if item.split == Split.HELD_OUT and item.label in CLASSES and hasattr(item, "prediction")
        ]
        active = audits.known_strata(self.scope.active_version) if self.scope.active_version else {}
        forwarded = audits.forwarded(list(evaluation.values()))
        judged += [
            (old.label == DEFECTIVE, new, active[key] == audit.FORWARDED)
            for old, new in zip(evaluation, forwarded, strict=True)
            if (key := audits.key(old.item_id, old.revision)) in active
        ]
        if judged and audit.clearly_worse(*np.array(judged).T):
            return f"its F2 on {len(judged)} held-out labels was clearly below the active version's."
        return ""

    def save_evidence(
        self,
        version: ModelVersion,
        items: Sequence[Item],
        predictions: Sequence[Prediction],
        evaluation: Evaluation | None = None,
    ) -> None:
        audits.save_frame(version, items, predictions, evaluation or {})

    def first_ranking(self, items: Sequence[Item], progress: Progress) -> Ranking:
        pool = [index for index, item in enumerate(items) if item.split == Split.TRAINING]
        # The default learner's outliers are a good start whichever learner is trained later.
        renderings = self._renderings(BACKDROP, [items[index] for index in pool])
        asked = []
        if pool:
            order = _learner(DEFAULT_LEARNER, BACKDROP).first_order(renderings, seed=SEED, progress=progress)
            asked = [(pool[index], Source.ACQUISITION) for index in order]
        return ranking.with_audits(items, asked, audits.in_random_order(self.scope.project, items))

    def after_scoring(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
        clustering.rebuild(self.scope, items, predictions)

    def ranking(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Ranking:
        assert self.scope.active_version is not None
        return ordering.by_predictions(self.scope.active_version, items, predictions)
