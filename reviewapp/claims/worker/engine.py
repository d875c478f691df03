"""Trains and runs the claims models. Importing this loads torch."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from django.core.exceptions import ObjectDoesNotExist
from django.core.files.storage import default_storage
from django.db.models import Q

from ml.progress import Progress, tracked
from ml.runtime import loading
from ml.segments import acquisition, evidence, external, model, training, warm_start
from ml.segments.arrays import UNKNOWN, Example, Output, Photo, Reading, Truth
from ml.segments.probabilities import BadModel
from reviewapp.base.arrays import among
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import ONNX, OURS, PROBABILITIES, REVIEWED, Assessment, Layer, OnnxFile
from reviewapp.claims.services import (
    annotations,
    class_changes,
    classes,
    readings,
    rle,
    routing,
    segmenters,
    working_set,
)
from reviewapp.claims.services.class_changes import Changes
from reviewapp.claims.worker import lineage, ordering, photos, promotion
from reviewapp.jobs.attempts import Attempt
from reviewapp.projects.models import Item, Scope, Split
from reviewapp.review.models import Prediction
from reviewapp.review.ranking import Ranking
from reviewapp.training.engine import Engine, TrainingSet, load_items, resources
from reviewapp.training.models import ModelVersion

SEED = 0
ONNX_FILE, CHANNELS_FILE = "segmenter.onnx", "channels.json"


@dataclass(frozen=True)
class Onnx:
    data: bytes
    run: external.OnnxSegmenter
    values: tuple[int, ...]


@dataclass(frozen=True)
class LoadedModel:
    model: model.ClaimsModel
    segmenter: str
    onnx: Onnx | None
    # Out-of-fold results on the training claims. Only a model that has just been fitted has them.
    training_results: Sequence[Any] = ()
    # By item id, what fitting and evaluating have read already.
    predictions: dict[int, Prediction] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any] = field(default_factory=dict)
    training_results: list[Any] = field(default_factory=list)


@loading.network
def _session(data: bytes) -> external.OnnxSegmenter:
    return external.OnnxSegmenter(data)


class ClaimsEngine(Engine[LoadedModel]):
    batch = 50

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.project = scope.project

    @cached_property
    def _claim_ids(self) -> set[int]:
        """Fixed for the engine's life, so that a job routes the same claims that it has scored."""
        return working_set.claim_ids(self.project)

    @property
    def _changes(self) -> Changes:
        return class_changes.of(self.project.pk)

    def subjects(self) -> Q:
        return Q(among(self._claim_ids, "group"))

    def catch_up(self, attempt: Attempt) -> int:
        """Completes an earlier release's predictions once, so that routing need not read their masks."""
        lacking = load_items(self, Q(prediction__isnull=False), ~Q(prediction__details__has_key="listed"))
        for done, item in enumerate(lacking):
            attempt.progress("Listing damaged parts", done, len(lacking))
            same = Prediction.objects.filter(
                item=item, version=item.prediction.version_id, revision=item.revision
            )
            for prediction in same.select_related("item__image"):
                same.update(details=readings.completed(prediction))
        return 0

    def _photo(self, item: Item, segmenter: str, onnx: Onnx | None, changes: Changes) -> Photo | None:
        """None for a photo whose probabilities have not arrived."""
        photo = photos.photo(self.project, item)
        if onnx:
            return replace(
                photo, external=lambda: changes.output(Output(onnx.run(photo.load()), onnx.values))
            )
        if segmenter != PROBABILITIES:
            return photo
        if not segmenters.has_output(self.project, item):
            return None
        return replace(photo, external=lambda: changes.output(segmenters.stored_output(self.project, item)))

    def _examples(self, items: Sequence[Item], segmenter: str, onnx: Onnx | None) -> dict[Item, Example]:
        categories, changes, examples = classes.of(self.project), self._changes, {}
        for item in items:
            if item.label == REVIEWED and (photo := self._photo(item, segmenter, onnx, changes)):
                try:
                    content = annotations.of(item, changes)
                except ObjectDoesNotExist:
                    continue  # Masks are read only now, and its claim has been erased since training began.
                truths = [_truth(content, layer, classes.active(categories, layer)) for layer in Layer.values]
                examples[item] = Example(photo, str(item.group_id), *truths)
        return examples

    def training_set(self, training_items: Sequence[Item]) -> TrainingSet:
        categories, segmenter = classes.of(self.project), self.project.option("segmenter")
        settings = {
            "segmenter": segmenter,
            "unexpected": self.project.option("unexpected"),
            **{layer: classes.active(categories, layer) for layer in Layer.values},
        }
        if steps := self._changes.steps:
            settings["class_changes"] = len(steps)
        if segmenter == ONNX:
            settings["onnx"] = OnnxFile.objects.get(project=self.project).stored_as
        labelled = [item for item in training_items if item.label == REVIEWED]
        if segmenter == PROBABILITIES:
            labelled = [item for item in labelled if segmenters.has_output(self.project, item)]
            settings["probabilities"] = segmenters.last_stored(self.project, labelled)
        # The others are listed only so that a claim with an unlabelled photo is known to be incomplete.
        claims = {item.group_id for item in labelled}
        items = [item for item in training_items if item.group_id in claims]
        return TrainingSet(items, [item.decision_id for item in labelled if item.decision_id], settings, SEED)

    def fit(self, data: TrainingSet, progress: Progress) -> LoadedModel:
        segmenter = data.settings["segmenter"]
        onnx = self._uploaded(data.settings["onnx"]) if segmenter == ONNX else None
        return self._fit(data, self._examples(data.items, segmenter, onnx), onnx, progress)

    def may_resume(self, data: TrainingSet) -> bool:
        active = self.scope.active_version
        return active is not None and active.settings == data.settings

    def resume(self, active: LoadedModel, data: TrainingSet, progress: Progress) -> LoadedModel | None:
        version = self.scope.active_version
        assert version
        if (learned := lineage.standing_labels(version, data)) is None:
            return None
        examples = self._examples(data.items, active.segmenter, active.onnx)
        stored = lineage.out_of_fold_predictions(version, examples)
        start = warm_start.plan(
            active.model,
            list(examples.values()),
            names=classes.names(self.project, Layer.PARTS),
            new={index for index, item in enumerate(examples) if item.decision_id not in learned},
            read={index for index, item in enumerate(examples) if item.pk in stored},
        )
        return self._fit(data, examples, active.onnx, progress, start, stored) if start else None

    def _fit(
        self,
        data: TrainingSet,
        examples: dict[Item, Example],
        onnx: Onnx | None,
        progress: Progress,
        start: warm_start.Start | None = None,
        stored: Mapping[int, Prediction] | None = None,
    ) -> LoadedModel:
        """A training photo's prediction is its out-of-fold reading, which routing learns from as well."""
        segmenter, items, read = data.settings["segmenter"], list(examples), {}

        def keep(index: int, reading: Reading | None) -> None:
            item = items[index]
            read[item.pk] = _to_prediction(item, reading) if reading else (stored or {})[item.pk]
            read[item.pk].details[lineage.OUT_OF_FOLD] = True

        fitted = training.fit(
            list(examples.values()),
            names=classes.names(self.project, Layer.PARTS),
            external=segmenter != OURS,
            method=data.settings["unexpected"],
            seed=data.seed,
            progress=progress,
            out_of_fold=keep,
            start=start,
            **resources(),
        )
        return LoadedModel(fitted, segmenter, onnx, self._results(data.items, read, Split.TRAINING), read)

    def _uploaded(self, stored_as: str) -> Onnx:
        with default_storage.open(stored_as) as file:
            data = file.read()
        row = OnnxFile.objects.filter(project=self.project, stored_as=stored_as)
        try:
            run, values = _session(data), row.values_list("channels", flat=True).first()
            values = values or segmenters.channel_values(self.project, run.names, run.channels)
        except (BadModel, Refused) as error:
            advice = "Upload another, or choose a different part segmenter in Settings."
            raise Refused(f"The ONNX file cannot be used: {str(error).rstrip('.')}. {advice}") from error
        row.update(channels=values)
        return Onnx(data, run, tuple(values))

    def save(self, model: LoadedModel, folder: Path) -> dict[str, float]:
        model.model.save(folder)
        if model.onnx:
            (folder / ONNX_FILE).write_bytes(model.onnx.data)
            (folder / CHANNELS_FILE).write_text(json.dumps(model.onnx.values))
        return {name: float(value) for name, value in model.model.thresholds.items()}

    def load(self, version: ModelVersion, folder: Path) -> LoadedModel:
        segmenter, onnx = version.settings["segmenter"], None
        if segmenter == ONNX:
            data = (folder / ONNX_FILE).read_bytes()
            onnx = Onnx(data, _session(data), tuple(json.loads((folder / CHANNELS_FILE).read_text())))
        return LoadedModel(model.load(folder, **resources()), segmenter, onnx)

    def predict(self, model: LoadedModel, items: Sequence[Item], progress: Progress) -> list[Prediction]:
        found, changes = dict(model.predictions), self._changes
        waiting = {}
        for item in (item for item in items if item.pk not in found):
            if photo := self._photo(item, model.segmenter, model.onnx, changes):
                waiting[item] = photo
            else:
                found[item.pk] = readings.unread("Its probabilities (.npz) have not been imported.")
        ready = model.model.batched(list(waiting.values()))
        for item, photo in zip(tracked(waiting, "Segmenting photos", progress), ready, strict=True):
            try:
                found[item.pk] = _to_prediction(item, model.model.read(photo))
            except BadModel as error:
                # One photo that their network fails on must not hold up every other claim.
                found[item.pk] = readings.unread(str(error))
        return [found[item.pk] for item in items]

    def compared(self, items: Sequence[Item]) -> list[Item]:
        return [item for item in items if item.split == Split.HELD_OUT and item.label == REVIEWED]

    def evaluate(self, model: LoadedModel, items: Sequence[Item], progress: Progress) -> Evaluation:
        examples = self._examples(self.compared(items), model.segmenter, model.onnx)
        held_out = list(examples)

        def keep(index: int, reading: Reading) -> None:
            model.predictions[held_out[index].pk] = _to_prediction(held_out[index], reading)

        figures = evidence.evaluate(model.model, list(examples.values()), progress=progress, read=keep)
        return Evaluation(figures, list(model.training_results))

    def _held_out_results(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> list[Any]:
        by_item = {item.pk: p for item, p in zip(items, predictions, strict=True)}
        return self._results(items, by_item, Split.HELD_OUT)

    def _results(self, items: Sequence[Item], by_item: Mapping[int, Prediction], split: Split) -> list[Any]:
        changes = self._changes
        pieces = {pk: readings.pieces(p, changes) for pk, p in by_item.items()}
        unexpected = {pk for pk, p in by_item.items() if readings.unexpected_count(p)}
        return routing.evaluate_claims(self.project, items, pieces, unexpected, split)

    def promotion_blocker(
        self, items: Sequence[Item], predictions: Sequence[Prediction], evaluation: Evaluation
    ) -> str:
        new = Assessment(
            training_results=evaluation.training_results,
            held_out_results=self._held_out_results(items, predictions),
        )
        tolerance = routing.tolerance(self.project)
        old = Assessment.objects.filter(version=self.scope.active_version_id or 0).first()
        if old and routing.policy(old, tolerance).on and not routing.policy(new, tolerance).on:
            return "claims are settled automatically now, and this version lacks the evidence for that."
        return promotion.promotion_blocker(items, predictions, self._changes)

    def save_evidence(
        self,
        version: ModelVersion,
        items: Sequence[Item],
        predictions: Sequence[Prediction],
        evaluation: Evaluation | None = None,
    ) -> None:
        changing = {"held_out_results": self._held_out_results(items, predictions)}
        fixed = vars(evaluation or Evaluation())
        Assessment.objects.update_or_create(
            version=version, defaults=changing, create_defaults=changing | fixed
        )

    def first_ranking(self, items: Sequence[Item], progress: Progress) -> Ranking:
        embeddings = {}
        pool = [item for item in items if item.split == Split.TRAINING]
        if self.project.option("segmenter") != OURS:
            # Its first version needs no labels and ranks the queue itself, without our backbone.
            pool = []
        for done, item in enumerate(pool):
            progress("Looking at photos", done, len(pool))
            embeddings[item.pk] = acquisition.embed(photos.photo(self.project, item), **resources())
        return ordering.rank(self.project, items, embeddings, None)

    def after_scoring(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> None:
        assert self.scope.active_version is not None
        routing.route_open_claims(self.project, self.scope.active_version, self._claim_ids)

    def ranking(self, items: Sequence[Item], predictions: Sequence[Prediction]) -> Ranking:
        read = {item.pk: p for item, p in zip(items, predictions, strict=True) if p.signature}
        embeddings = {pk: np.frombuffer(p.signature, np.float16) for pk, p in read.items()}
        return ordering.rank(self.project, items, embeddings, {pk: p.uncertainty for pk, p in read.items()})


def _to_prediction(item: Item, reading: Reading) -> Prediction:
    return readings.to_prediction(
        reading, doubt=acquisition.doubt(reading), size=rle.editing_size(item.image)
    )


def _truth(content: annotations.Content, layer: str, active: Sequence[int]) -> Truth | None:
    if layer not in content:
        return None
    # Retired classes are not trained on.
    kept = np.full(256, UNKNOWN, np.uint8)
    kept[[0, *active]] = [0, *active]
    looked_for = frozenset(content[layer]["classes"]).intersection(active)
    return Truth(lambda: kept[annotations.mask(content, layer)], looked_for)
