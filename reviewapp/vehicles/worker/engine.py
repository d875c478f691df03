"""Retraining the vehicle checks on people's verdicts and on the photos on file."""

import hashlib
import json
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import Error as DatabaseFault
from django.db.models import Q

from ml.progress import Progress
from ml.vehicles import model as fitting
from ml.vehicles.car.features import CarFeatures
from ml.vehicles.car.matching import Example
from ml.vehicles.model import Capture, Model
from ml.vehicles.spoof.traces import Traces
from ml.weights import Unavailable
from reviewapp.base import outages
from reviewapp.images.models import Image
from reviewapp.jobs.attempts import Attempt
from reviewapp.projects.models import Item
from reviewapp.review.models import Prediction
from reviewapp.training.engine import Engine, TrainingSet
from reviewapp.training.models import ModelVersion
from reviewapp.vehicles.models import ON_FILE, TRUSTED, VERDICTS, Inspection, Verification
from reviewapp.vehicles.services import assessment
from reviewapp.vehicles.worker import checking, inspections

log = logging.getLogger(__name__)

# Training takes this many of the newest verdicts, and as many photos on file, so that its time is bounded.
MAX_SUBJECTS = 3000


class VehiclesEngine(Engine[Model]):
    def subjects(self) -> Q:
        items = self.scope.project.items.order_by("-decision")
        verdicts, on_file = (
            items.filter(label__in=labels).values_list("pk", flat=True)[:MAX_SUBJECTS]
            for labels in (VERDICTS, [ON_FILE])
        )
        return Q(pk__in=[*verdicts, *on_file])

    def suspects(self) -> list[Item]:
        project = self.scope.project
        inspected = inspections.current(project).values("image")
        return list(project.items.exclude(image__in=inspected).select_related("image"))

    def probe(self, item: Item, model: Model | None) -> None:
        inspections.of(self.scope.project, item.image)

    def catch_up(self, attempt: Attempt) -> int:
        project = self.scope.project
        inspected = inspections.current(project).values("image")
        on_file = project.items.filter(label=ON_FILE).exclude(image__in=inspected)
        images = list(project.images.filter(pk__in=on_file.values("image"), set_aside=False))
        waiting = project.verifications.filter(imported=True, checked_at=None).order_by("pk")
        ids = list(waiting.values_list("pk", flat=True))
        for done, image in enumerate(images):
            attempt.progress("Inspecting the photos on file", done, len(images))
            try:
                inspections.of(project, image)
            except (DatabaseFault, Unavailable):
                raise
            except Exception as error:
                if outages.behind(error):
                    raise
                # It must not hold up the rest. Whatever is compared with it goes to a person.
                log.exception("Inspecting %s failed", image)
        for done, verification_id in enumerate(ids):
            attempt.progress("Checking imported photos", done, len(ids))
            checking.check(attempt, verification_id)
        return len(ids)

    def training_set(self, training_items: Sequence[Item]) -> TrainingSet:
        names = sorted(self._make_models(training_items).items())
        chosen = {
            "target_fpr": self.scope.project.option("target_fpr") / 100,
            "make_models": hashlib.sha256(json.dumps(names).encode()).hexdigest(),
        }
        return TrainingSet(training_items, [item.decision_id or 0 for item in training_items], chosen, seed=0)

    def _make_models(self, items: Sequence[Item]) -> dict[int, str]:
        """By group id."""
        project = self.scope.project
        groups = dict(project.groups.filter(pk__in={i.group_id for i in items}).values_list("name", "pk"))
        known = project.vehicles.filter(external_id__in=groups).exclude(make_model="")
        return {groups[vehicle.external_id]: vehicle.make_model.casefold() for vehicle in known}

    def fit(self, data: TrainingSet, progress: Progress) -> Model:
        verifications, names = self._verifications(data.items), self._make_models(data.items)
        genuine: dict[int, tuple[Image, int]] = {}
        captures = []
        for item in data.items:
            verification = verifications.get(item.pk)
            if item.label in TRUSTED:
                genuine[item.image_id] = item.image, item.group_id
                if verification and verification.reference and not verification.reference.held_out:
                    genuine[verification.reference.pk] = verification.reference, item.group_id
            elif verification and _is_recapture(verification):
                captures.append(Capture(partial(self._traces, item.image), True, str(item.group_id)))
        boxes = dict(Inspection.objects.filter(image__in=genuine).values_list("image", "box"))
        genuine = {image: genuine[image] for image in sorted(boxes)}
        cars = [found for image, found in genuine.items() if boxes[image]]
        return fitting.fit(
            [Example(partial(self._look, image), str(group), names.get(group, "")) for image, group in cars],
            captures
            + [Capture(partial(self._traces, i), False, str(group)) for i, group in genuine.values()],
            target_fpr=data.settings["target_fpr"],
            weights=settings.WEIGHTS_DIR,
            seed=data.seed,
            progress=progress,
        )

    def _look(self, image: Image) -> CarFeatures:
        look = inspections.of(self.scope.project, image).look
        assert look is not None
        return look

    def _traces(self, image: Image) -> Traces:
        return inspections.of(self.scope.project, image).traces

    def _verifications(self, items: Sequence[Item]) -> dict[int, Verification]:
        found = self.scope.project.verifications.filter(item__in=items, history__has_key="record")
        return found.select_related("item__image", "item__decision", "reference").in_bulk()

    def save(self, model: Model, folder: Path) -> dict[str, float]:
        model.save(folder)
        return {"same_car": model.matcher.threshold, "spoof": model.detector.threshold}

    def load(self, version: ModelVersion, folder: Path) -> Model:
        return checking.load_model(version)

    def predict(self, model: Model, items: Sequence[Item], progress: Progress) -> list[Prediction]:
        verifications, predictions = self._verifications(items), []
        for done, item in enumerate(items):
            progress("judging past photos again", done, len(items))
            results = None
            if found := verifications.get(item.pk):
                photo = inspections.of(self.scope.project, found.item.image)
                results = checking.run_checks(found, photo, model)
            predictions.append(checking.to_prediction(results))
        return predictions

    def promotion_blocker(
        self, items: Sequence[Item], predictions: Sequence[Prediction], evaluation: None
    ) -> str:
        return assessment.promotion_blocker(items, predictions)

    def save_evidence(
        self,
        version: ModelVersion,
        items: Sequence[Item],
        predictions: Sequence[Prediction],
        evaluation: None = None,
    ) -> None:
        assessment.save(version, items, predictions)


def _is_recapture(verification: Verification) -> bool:
    """A photo that was merely sent again has a genuine photo's pixels, and would teach the wrong thing."""
    decision = verification.item.decision
    resent = verification.checks["spoof"]["evidence"]["kind"] in ("reference", "sent_before")
    return bool(decision and (decision.content or {}).get("reason") == "spoof") and not resent
