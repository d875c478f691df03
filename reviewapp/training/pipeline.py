"""The jobs that turn labels into models, and models into predictions and a ranking."""

import hashlib
import json
import logging
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.db import Error as DatabaseFault
from django.db.models import Max

from ml.progress import Progress
from ml.weights import Unavailable
from reviewapp.base import outages
from reviewapp.base.arrays import among
from reviewapp.base.refusals import Refused
from reviewapp.jobs.attempts import Attempt
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Item, Project, Scope, Split
from reviewapp.review import predictions, ranking, schedule
from reviewapp.review.models import PendingScoring, Prediction
from reviewapp.training import promotion, pruning, quarantine, scoring, versions
from reviewapp.training.engine import Engine, TrainingSet, engine_of, load_items
from reviewapp.training.models import ModelVersion

log = logging.getLogger(__name__)


def train(attempt: Attempt) -> dict[str, Any]:
    project = attempt.job.project
    newest_decision = schedule.newest_decision(project)
    lines = quarantine.set_aside_crashing_images(attempt, list(project.scopes.all()))
    trainable = failed = False
    for scope in project.scopes.all():
        needs = project.workflow.training_needs(scope)
        trainable |= not needs
        try:
            with lifecycle.refused_if_deleted(project):
                lines.append(f"{scope}: {needs or _train_scope(attempt, scope)}")
        except Exception as error:
            if isinstance(error, DatabaseFault | Unavailable | lifecycle.Deleted) or outages.behind(error):
                raise
            # Trouble with one scope must not keep all later ones from ever being trained.
            log.exception("Training %s failed", scope)
            kind = "" if isinstance(error, Refused) else f"{type(error).__name__}: "
            lines.append(f"{scope}: {kind}{error}")
            failed = True
    if failed:
        raise Refused("\n".join(lines))
    if trainable:
        with attempt.commit():
            Project.objects.filter(pk=project.pk).update(trained_through=newest_decision)
    elif not attempt.job.automatic:
        raise Refused("\n".join(["Nothing can be trained yet.", *(lines or ["Import some images first."])]))
    return {"lines": lines}


def score(attempt: Attempt) -> dict[str, Any]:
    scope = attempt.job.project.scopes.get(pk=int(attempt.job.subject))
    aside = quarantine.set_aside_crashing_images(attempt, [scope])
    due, ours = _refresh(attempt, scope)
    return {"lines": [*aside, f"{scope}: scored {due:,} images."], "scored": ours}


def survey(attempt: Attempt) -> dict[str, Any]:
    scope = attempt.job.project.scopes.get(pk=int(attempt.job.subject))
    if scope.active_version_id:
        return score(attempt)
    aside, engine = quarantine.set_aside_crashing_images(attempt, [scope]), engine_of(scope)
    if order := engine.first_ranking(load_items(engine), _progress(attempt, scope)):
        ranking.publish(scope=scope, ranking=order, confirm=attempt.confirm)
    return {"lines": [*aside, f"{scope}: ranked {len(order.entries) if order else 0:,} images."]}


def _progress(attempt: Attempt, scope: Scope) -> Progress:
    return lambda stage, done, total: attempt.progress(f"{scope}: {stage}", done, total)


def _fingerprint(data: TrainingSet) -> str:
    seen = [(item.pk, item.revision, item.label) for item in data.items]
    return hashlib.sha256(json.dumps([seen, data.decision_ids, data.settings]).encode()).hexdigest()


def _train_scope(attempt: Attempt, scope: Scope) -> str:
    # Training the earlier scopes may have taken hours, in which an admin may have activated a version.
    scope.refresh_from_db(fields=["active_version"])
    engine, progress = engine_of(scope), _progress(attempt, scope)
    engine.catch_up(attempt)
    items = load_items(engine)
    data = engine.training_set([item for item in items if item.split == Split.TRAINING])
    newest = scope.versions.kept().order_by("number").last()
    if newest and not newest.undone_imports and newest.fingerprint == _fingerprint(data):
        # An earlier attempt may have stored that version and got no further.
        unfinished = scope.pending_scorings.filter(job=attempt.job).exists()
        if unfinished or not attempt.job.automatic:
            _refresh(attempt, scope)
        return f"nothing has changed since {newest}."

    active = _active_model(attempt, engine, data, items) if scope.active_version_id else None
    resumed = None if active is None else engine.resume(active, data, progress)
    parent = None if resumed is None else scope.active_version
    model = engine.fit(data, progress) if resumed is None else resumed
    evaluation = engine.evaluate(model, items, progress)
    predicted = engine.predict(model, items, progress)
    learned = {*data.decision_ids, *((parent and versions.decision_ids(parent)) or ())}
    progress("saving", 0, 1)
    with tempfile.TemporaryDirectory() as files:
        thresholds = engine.save(model, Path(files))
        with versions.stored(scope, Path(files)) as folder, attempt.commit():
            version = ModelVersion(folder=folder, thresholds=thresholds, prunable=attempt.job.automatic)
            version.started_from = parent.number if parent else None
            _add_version(engine, version, data, items, predicted, evaluation, learned)
            if not version.held_back:
                PendingScoring.objects.create(scope=scope, job=attempt.job)
    try:
        _refresh(attempt, scope)
    except BaseException:
        if not version.held_back:
            # The version is active already, so a separate job must finish its scoring and ranking.
            schedule.refresh([scope])
        raise
    pruning.prune(scope)
    outcome = f"kept but not activated: {version.held_back}" if version.held_back else "now active."
    origin = f" starting from {parent}" if parent else ""
    return f"{version}, trained on {version.label_count:,} labels{origin}, is {outcome}"


def _active_model(attempt: Attempt, engine: Engine[Any], data: TrainingSet, items: Sequence[Item]) -> Any:
    """Let the active version score what a candidate is compared on. Returns its model, if that may go on."""
    try:
        with scoring.scorer(attempt, engine) as active:
            _score_missing(active, engine.compared(items))
            return active.model if engine.may_resume(data) else None
    except Exception as error:
        if isinstance(error, DatabaseFault) or outages.behind(error):
            raise
        # Retraining is the way out when the active version's files are damaged.
        log.exception("The active version of %s cannot score", engine.scope)
        return None


def _add_version(
    engine: Engine[Any],
    version: ModelVersion,
    data: TrainingSet,
    items: Sequence[Item],
    predicted: Sequence[Prediction],
    evaluation: Any,
    learned: set[int],
) -> None:
    version.scope = scope = versions.locked(engine.scope.pk)
    version.number = (scope.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    version.settings, version.seed, version.fingerprint = data.settings, data.seed, _fingerprint(data)
    version.label_count, version.metrics = len(data.decision_ids), {}
    version.held_back = promotion.promotion_blocker(engine, version, items, predicted, evaluation)
    version.save()
    engine.save_evidence(version, items, predicted, evaluation)
    version.metrics = asdict(scope.project.workflow.evidence([version])[version.pk])
    version.save(update_fields=["metrics"])
    versions.write_manifest(version, decisions=sorted(learned))
    versions.announce_stored(version)
    if not version.held_back:
        predictions.store(version.pk, items, predicted)
        versions.make_active(version, by=None)


def _score_missing(scorer: scoring.Scorer, items: Sequence[Item]) -> int:
    """Give each of these objects a prediction by the active version."""
    missing = [item for item in items if not scorer.has_scored(item)]
    size = scorer.engine.batch
    for start in range(0, len(missing), size):
        scorer.score(missing[start : start + size], done=start, total=len(missing))
    return len(missing)


def _refresh(attempt: Attempt, scope: Scope) -> tuple[int, int]:
    """Score what the active version has not seen, and rank by its predictions.

    Returns how many images that took, and how many of them were scored by this worker.
    """
    # Read the requests first, so that the data read afterwards covers every one of them.
    requests = list(scope.pending_scorings.values_list("pk", flat=True))
    scope.refresh_from_db(fields=["active_version"])
    if scope.active_version is None:
        schedule.refresh([scope])
        return 0, 0
    engine = engine_of(scope)
    due = engine.catch_up(attempt)
    with scoring.scorer(attempt, engine) as scorer:
        due += scoring.share_out(scorer)
        if not scorer.is_active():
            return due, scorer.scored
        items = load_items(engine)
        due += _score_missing(scorer, items)
    attempt.progress(f"{scope}: ranking the queue", 0, 1)
    with attempt.commit():
        # Whoever activates another version in the meantime also ranks by it.
        if not scorer.is_active(lock=True):
            return due, scorer.scored
        predicted = [item.prediction for item in items]
        engine.save_evidence(scope.active_version, items, predicted)
        engine.after_scoring(items, predicted)
    if order := engine.ranking(items, predicted):
        ranking.publish(scope=scope, ranking=order, confirm=attempt.confirm)
    PendingScoring.objects.filter(among(requests)).delete()
    return due, scorer.scored
