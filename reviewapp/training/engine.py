"""The part of a workflow that trains and runs models. Only workers and commands load it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypedDict, TypeVar

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils.module_loading import import_string

from ml.cache import FeatureCache
from ml.progress import Progress, silent
from reviewapp.images import files
from reviewapp.jobs.attempts import Attempt
from reviewapp.projects.models import Item, Scope
from reviewapp.review.models import Prediction
from reviewapp.review.ranking import Ranking
from reviewapp.training.models import ModelVersion

M = TypeVar("M")


class Resources(TypedDict):
    cache: FeatureCache
    weights: Path


@cache
def resources() -> Resources:
    """Where this installation keeps features and pretrained weights, as `ml` takes them."""
    features = FeatureCache(settings.FEATURE_CACHE_DIR, settings.FEATURE_CACHE_BYTES)
    return {"cache": features, "weights": settings.WEIGHTS_DIR}


@dataclass(frozen=True)
class TrainingSet:
    """What a version is trained on. If it equals the newest version's, training is skipped."""

    # All in the training split.
    items: Sequence[Item]
    decision_ids: Sequence[int]
    settings: dict[str, Any] = field(default_factory=dict)
    seed: int = 0


class Engine(ABC, Generic[M]):
    """Trains and runs one scope's models, of type M. `training.pipeline` calls it."""

    # Scoring is shared between workers, and saved, in batches of this many items.
    batch = 2000

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    @abstractmethod
    def fit(self, data: TrainingSet, progress: Progress) -> M: ...

    def may_resume(self, data: TrainingSet) -> bool:
        """Whether it is worth loading the active version for `resume`."""
        return False

    def resume(self, active: M, data: TrainingSet, progress: Progress) -> M | None:
        """As `fit`, but going on from the active version's model. None to start afresh."""
        return None

    @abstractmethod
    def save(self, model: M, folder: Path) -> dict[str, float]:
        """Write the model's files, and return its thresholds."""

    @abstractmethod
    def load(self, version: ModelVersion, folder: Path) -> M: ...

    @abstractmethod
    def predict(self, model: M, items: Sequence[Item], progress: Progress) -> list[Prediction]:
        """One unsaved prediction for each item, in order. The caller fills in the item and the version."""

    def subjects(self) -> Q:
        """Which of the scope's items a version is trained on, is evaluated on, and scores."""
        return Q()

    def catch_up(self, attempt: Attempt) -> int:
        """Do what imported items need before they can be scored, and return how many needed it."""
        return 0

    def training_set(self, training_items: Sequence[Item]) -> TrainingSet:
        labelled = [item for item in training_items if item.label]
        return TrainingSet(labelled, [item.decision_id for item in labelled if item.decision_id])

    def compared(self, items: Sequence[Item]) -> Sequence[Item]:
        """The items on which a new model is compared with the active version, which scores them first."""
        return items

    def evaluate(self, model: M, items: Sequence[Item], progress: Progress) -> Any:
        """The slow part of judging a new model, which runs before `predict` and outside any transaction.

        The result is passed to `promotion_blocker` and `save_evidence` as `evaluation`.
        """
        return None

    def promotion_blocker(
        self, items: Sequence[Item], predictions: Sequence[Prediction], evaluation: Any
    ) -> str:
        """Why a new model with these predictions should not replace the active one, or ""."""
        return ""

    def save_evidence(
        self,
        version: ModelVersion,
        items: Sequence[Item],
        predictions: Sequence[Prediction],
        evaluation: Any = None,
    ) -> None:
        """Store what `Workflow.evidence` reads. It is called again after each scoring, with no evaluation."""

    def first_ranking(self, items: Sequence[Item], progress: Progress) -> Ranking | None:
        """The order of the open items while the scope has no model. None leaves the queue as it is."""
        return None

    def after_scoring(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
        """Update whatever the workflow derives from the active version's predictions. The scope is locked."""

    def ranking(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Ranking | None:
        """The order of the open items by the active version's predictions."""
        return None

    def suspects(self) -> list[Item]:
        """The items whose images may be what keeps crashing a worker."""
        return load_items(self, unscored(self.scope))

    def probe(self, item: Item, model: M | None) -> None:
        """Do to one image whatever might crash a worker."""
        if model:
            self.predict(model, [item], silent)
        else:
            files.pixels(self.scope.project, item.image.sha256, max(item.image.width, item.image.height))


def engine_of(scope: Scope) -> Engine[Any]:
    engine: Engine[Any] = import_string(scope.project.workflow.engine)(scope)
    return engine


def unscored(scope: Scope) -> Q:
    """The items that the active version has not scored."""
    return ~Q(prediction__version=scope.active_version_id) if scope.active_version_id else Q()


def usable_items(engine: Engine[Any], *conditions: Q) -> QuerySet[Item]:
    """The engine's items, less those whose images are quarantined."""
    quarantined = list(engine.scope.project.images.filter(set_aside=True).values_list("pk", flat=True))
    return engine.scope.items.filter(engine.subjects(), *conditions).exclude(image__in=quarantined)


def load_items(engine: Engine[Any], *conditions: Q) -> list[Item]:
    """The usable items by path, with their images, decisions and predictions, but not the large columns."""
    related = usable_items(engine, *conditions).select_related("image", "decision", "prediction")
    light = related.defer("prediction__heat", "decision__note", "decision__model_said", "decision__content")
    return list(light.order_by("path"))
