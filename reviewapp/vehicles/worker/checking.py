"""Runs the checks on one verification. Importing this loads torch."""

import logging
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.db import Error as DatabaseFault

from ml.runtime import loading
from ml.vehicles import verdict
from ml.vehicles.inspection import Inspection
from ml.vehicles.model import Model
from reviewapp.base import outages
from reviewapp.jobs.attempts import Attempt
from reviewapp.review import predictions
from reviewapp.review.models import Prediction
from reviewapp.training import versions
from reviewapp.training.models import ModelVersion
from reviewapp.vehicles.models import Verification
from reviewapp.vehicles.services import verdicts
from reviewapp.vehicles.worker import history, inspections

log = logging.getLogger(__name__)


def verify(attempt: Attempt) -> dict[str, Any]:
    check(attempt, int(attempt.job.subject))
    return {}


def check(attempt: Attempt, verification_id: int) -> None:
    unchecked = attempt.job.project.verifications.filter(pk=verification_id, checked_at=None)
    verification = unchecked.select_related("item__image", "item__scope", "vehicle__reference__image").first()
    if verification is None:
        return
    verification.version = version = verification.item.scope.active_version
    assert version is not None
    try:
        results = _judge(verification, load_model(version))
    except DatabaseFault:
        raise
    except Exception as error:
        if outages.behind(error):
            raise
        log.exception("Checking %s failed", verification)
        with attempt.commit():
            verdicts.give_up(verification, f"{type(error).__name__}: {error}")
        return
    verification.checks = {
        name: {"outcome": check.outcome, **asdict(check)} for name, check in results.checks.items()
    }
    verification.advice, verification.codes = results.verdict, results.codes
    verification.similarity = results.similarity
    verification.plate = results.checks["plate"].evidence["read"] or ""
    with attempt.commit():
        if verdicts.conclude(verification):
            predictions.store(version.pk, [verification.item], [to_prediction(results)])


def _judge(verification: Verification, model: Model) -> verdict.CheckResults:
    vehicle, registered = verification.vehicle, ""
    if vehicle:
        registered = vehicle.plate
        if verification.reference is None and vehicle.reference and vehicle.reference_id != verification.pk:
            verification.reference = vehicle.reference.image
    photo = inspections.of(verification.project, verification.item.image)
    verification.history = history.look_up(verification, photo, registered=registered)
    return run_checks(verification, photo, model)


def run_checks(verification: Verification, photo: Inspection, model: Model) -> verdict.CheckResults:
    """Run this model's checks, against the reference and the history stored with the verification."""
    project, reference = verification.project, verification.reference
    return verdict.run_checks(
        photo,
        inspections.of(project, reference) if reference else None,
        verdict.Record(**verification.history["record"]),
        matcher=model.matcher,
        detector=model.detector,
    )


def to_prediction(results: verdict.CheckResults | None) -> Prediction:
    """The label is empty for a photo that was not checked."""
    stopped = [name for name, check in results.checks.items() if check.codes] if results else []
    return Prediction(
        label=results.verdict if results else "",
        score=(results and results.similarity) or 0,
        uncertainty=0,
        margin=0,
        unfamiliar=False,
        details={"stopped_by": stopped},
        signature=b"",
        heat=b"",
    )


def load_model(version: ModelVersion) -> Model:
    """The version's model, kept in memory between verifications."""
    return _cached_model(version, version.folder)


@loading.network
def _cached_model(version: ModelVersion, folder: str) -> Model:
    if not version.label_count:
        return Model.pretrained(settings.WEIGHTS_DIR)
    with versions.fetched(version) as files:
        return Model.load(files, settings.WEIGHTS_DIR)
