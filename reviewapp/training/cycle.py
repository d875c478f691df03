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
from django.db.models import Max, Q
from django.utils.module_loading import import_string

from ml.progress import Progress
from ml.weights import Unavailable
from reviewapp.projects.models import Item, Project, Scope, Side
from reviewapp.refusals import Refused
from reviewapp.review import ranking
from reviewapp.training import predictions, schedule, versions
from reviewapp.training.attempts import Attempt
from reviewapp.training.engine import Engine, Recipe
from reviewapp.training.models import ModelVersion, Prediction

log = logging.getLogger(__name__)

# Scoring is saved after this many items, so that a stopped job loses little.
BATCH = 2000


def train(attempt: Attempt) -> dict[str, Any]:
    project = attempt.job.project
    project.trained_through = project.decisions.aggregate(newest=Max("pk"))["newest"] or 0
    Project.objects.filter(pk=project.pk).update(trained_through=project.trained_through)

    lines, trainable, failed = [], False, False
    for scope in project.scopes.all():
        needs = project.workflow.training_needs(scope)
        trainable |= not needs
        try:
            lines.append(f"{scope}: {needs or _train_scope(attempt, scope)}")
        except (DatabaseFault, Unavailable):
            raise
        except Exception as error:
            # Trouble with one scope must not keep all later ones from ever being trained.
            log.exception("Training %s failed", scope)
            kind = "" if isinstance(error, Refused) else f"{type(error).__name__}: "
            lines.append(f"{scope}: {kind}{error}")
            failed = True
    if failed:
        raise Refused("\n".join(lines))
    if not trainable and not attempt.job.arguments.get("automatic"):
        raise Refused("\n".join(["Nothing can be trained yet.", *(lines or ["Import some images first."])]))
    return {"lines": lines}


def score(attempt: Attempt) -> dict[str, Any]:
    scope = attempt.job.project.scopes.get(pk=int(attempt.job.subject))
    return {"lines": [f"{scope}: scored {_refresh(attempt, scope):,} images."]}


def survey(attempt: Attempt) -> dict[str, Any]:
    scope = attempt.job.project.scopes.get(pk=int(attempt.job.subject))
    if scope.active_version_id:
        return score(attempt)
    items = _items(scope)
    if order := _engine(scope).first_ranking(items, _progress(attempt, scope)):
        ranking.publish(scope=scope, ranking=order, confirm=attempt.confirm)
    return {"lines": [f"{scope}: ranked {len(order.entries) if order else 0:,} images."]}


def _engine(scope: Scope) -> Engine[Any]:
    engine: Engine[Any] = import_string(scope.project.workflow.engine)(scope)
    return engine


def _items(scope: Scope, *conditions: Q) -> list[Item]:
    chosen = scope.items.filter(_engine(scope).subjects(), *conditions)
    related = chosen.select_related("image", "decision", "prediction")
    return list(
        related.defer(
            "prediction__heat", "decision__note", "decision__model_said", "decision__content"
        ).order_by("path")
    )


def _progress(attempt: Attempt, scope: Scope) -> Progress:
    return lambda stage, done, total: attempt.progress(f"{scope}: {stage}", done, total)


def _fingerprint(recipe: Recipe) -> str:
    seen = [(item.pk, item.revision, item.label) for item in recipe.items]
    return hashlib.sha256(json.dumps([seen, recipe.decision_ids, recipe.settings]).encode()).hexdigest()


def _train_scope(attempt: Attempt, scope: Scope) -> str:
    engine, progress = _engine(scope), _progress(attempt, scope)
    engine.catch_up(attempt)
    items = _items(scope)
    recipe = engine.recipe([item for item in items if item.side == Side.TRAINING])
    newest = scope.versions.order_by("number").last()
    if newest and newest.fingerprint == _fingerprint(recipe):
        # An attempt that died may have stored that version and got no further.
        if attempt.job.deaths or not attempt.job.arguments.get("automatic"):
            _refresh(attempt, scope)
        return f"nothing has changed since {newest}."

    if scope.active_version_id:
        # The candidate is compared with the active version on the same images.
        try:
            _score_missing(attempt, scope, items)
        except Exception:
            # Retraining is the way out when the active version's files are damaged.
            log.exception("The active version of %s cannot score", scope)
    model = engine.fit(recipe, progress)
    opinions = engine.predict(model, items, progress)
    engine.measure(model, items, progress)
    progress("saving", 0, 1)
    with tempfile.TemporaryDirectory() as files:
        thresholds = engine.save(model, Path(files))
        with versions.stored(scope, Path(files)) as folder, attempt.commit():
            version = ModelVersion(folder=folder, thresholds=thresholds)
            _add_version(engine, version, recipe, items, opinions)
    _refresh(attempt, scope)
    outcome = f"kept but not activated: {version.held_back}" if version.held_back else "now active."
    return f"{version}, trained on {version.label_count:,} labels, is {outcome}"


def _add_version(
    engine: Engine[Any],
    version: ModelVersion,
    recipe: Recipe,
    items: Sequence[Item],
    opinions: Sequence[Prediction],
) -> None:
    version.scope = scope = Scope.objects.select_for_update(no_key=True).get(pk=engine.scope.pk)
    version.number = (scope.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    version.settings, version.seed, version.fingerprint = recipe.settings, recipe.seed, _fingerprint(recipe)
    version.label_count, version.metrics = len(recipe.decision_ids), {}
    if scope.active_version:
        pinned = f"{scope.active_version} is pinned."
        version.held_back = pinned if scope.pinned else engine.objection(items, opinions)
    version.save()
    engine.keep_evidence(version, items, opinions)
    version.metrics = asdict(scope.project.workflow.evidence([version])[version.pk])
    version.save(update_fields=["metrics"])
    versions.write_manifest(version, decisions=recipe.decision_ids)
    if not version.held_back:
        predictions.store(version, items, opinions)
        versions.make_active(version, by=None)


def _score_missing(attempt: Attempt, scope: Scope, items: Sequence[Item]) -> int:
    """Give every item a prediction by the active version, in the database and on the objects."""
    version = scope.active_version
    assert version is not None
    missing = [item for item in items if getattr(predictions.of(item), "version_id", None) != version.pk]
    if not missing:
        return 0
    engine, progress = _engine(scope), _progress(attempt, scope)
    with versions.fetched(version) as folder:
        model = engine.load(version, folder)
        for start in range(0, len(missing), BATCH):
            batch = missing[start : start + BATCH]

            def overall(
                stage: str, done: int, total: int, start: int = start, size: int = len(batch)
            ) -> None:
                progress(stage, start + size * done // max(total, 1), len(missing))

            opinions = engine.predict(model, batch, overall)
            with attempt.commit():
                if Scope.objects.select_for_update(no_key=True).filter(pk=scope.pk, active_version=version):
                    predictions.store(version, batch, opinions)
            for item, opinion in zip(batch, opinions, strict=True):
                item.prediction = opinion
    return len(missing)


def _refresh(attempt: Attempt, scope: Scope) -> int:
    """Score what the active version has not seen, and rank by its predictions."""
    scope.refresh_from_db(fields=["active_version"])
    if scope.active_version is None:
        schedule.refresh([scope])
        return 0
    engine = _engine(scope)
    scored = engine.catch_up(attempt)
    # New images first, so that someone who waits for one does not wait for the whole scope to load.
    scored += _score_missing(attempt, scope, _items(scope, ~Q(prediction__version=scope.active_version)))
    items = _items(scope)
    scored += _score_missing(attempt, scope, items)
    attempt.progress(f"{scope}: ranking the queue", 0, 1)
    opinions = [item.prediction for item in items]
    with attempt.commit():
        # Whoever activates another version in the meantime also ranks by it.
        if not Scope.objects.select_for_update(no_key=True).filter(
            pk=scope.pk, active_version=scope.active_version
        ):
            return scored
        engine.keep_evidence(scope.active_version, items, opinions)
        order = engine.digest(items, opinions)
    if order:
        ranking.publish(scope=scope, ranking=order, confirm=attempt.confirm)
    return scored
