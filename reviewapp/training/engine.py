"""The half of a workflow that runs models. Only workers and commands load one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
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
    """What a version is made from. Its items are all on the training side."""

    items: Sequence[Item]
    decision_ids: Sequence[int]
    settings: dict[str, Any]
    seed: int


class Engine(ABC, Generic[M]):
    # Scoring is shared out and saved in batches of this many items.
    batch = 2000

    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def subjects(self) -> Q:
        """The items that a version learns from, is judged on, and scores."""
        return Q()

    def untried(self) -> Q:
        """The items that the active version has not scored."""
        version = self.scope.active_version_id
        return ~Q(prediction__version=version) if version else Q()

    def chosen(self, *conditions: Q) -> QuerySet[Item]:
        aside = list(self.scope.project.images.filter(set_aside=True).values_list("pk", flat=True))
        return self.scope.items.filter(self.subjects(), *conditions).exclude(image__in=aside)

    def items(self, *conditions: Q) -> list[Item]:
        related = self.chosen(*conditions).select_related("image", "decision", "prediction")
        light = related.defer(
            "prediction__heat", "decision__note", "decision__model_said", "decision__content"
        )
        return list(light.order_by("path"))

    def suspects(self) -> list[Item]:
        """The items whose images a worker may not have survived yet."""
        return self.items(self.untried())

    def probe(self, item: Item, model: M | None) -> None:
        """Do to one image whatever might crash a worker."""
        if model:
            self.predict(model, [item], silent)
        else:
            files.pixels(self.scope.project, item.image.sha256, max(item.image.width, item.image.height))

    def catch_up(self, attempt: Attempt) -> int:
        """Do what imported items need before they can be scored, and say how many needed it."""
        return 0

    @abstractmethod
    def recipe(self, training_items: Sequence[Item]) -> TrainingSet: ...

    @abstractmethod
    def fit(self, recipe: TrainingSet, progress: Progress) -> M: ...

    @abstractmethod
    def save(self, model: M, folder: Path) -> dict[str, float]:
        """Write the model's files, and return its thresholds."""

    @abstractmethod
    def load(self, version: ModelVersion, folder: Path) -> M: ...

    @abstractmethod
    def predict(self, model: M, items: Sequence[Item], progress: Progress) -> list[Prediction]:
        """One unsaved prediction an item, in order. The caller fills in which item and version it is."""

    def measure(self, model: M, items: Sequence[Item], progress: Progress) -> None:
        """Any slow part of judging a new model, done before the transaction that stores it."""

    @abstractmethod
    def promotion_blocker(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> str:
        """Why a model with these predictions should not replace the active one, or ""."""

    @abstractmethod
    def keep_evidence(
        self, version: ModelVersion, items: Sequence[Item], predictions: Sequence[Prediction]
    ) -> None:
        """Store what is needed to judge this version by held-out labels, now and as more arrive."""

    def first_ranking(self, items: Sequence[Item], progress: Progress) -> Ranking | None:
        """The order of the scope's open items while it has no model. None leaves the queue as it is."""
        return None

    def after_scoring(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
        """Update whatever the workflow derives from the active version's predictions. The scope is locked."""

    def ranking(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Ranking | None:
        """The order of the open items by the active version's predictions."""
        return None


def engine_of(scope: Scope) -> Engine[Any]:
    engine: Engine[Any] = import_string(scope.project.workflow.engine)(scope)
    return engine
