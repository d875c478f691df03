"""Keeps models away from images that crash workers, until an admin releases them. People still see them."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from django.db import transaction

from reviewapp.images.models import Image
from reviewapp.jobs import quarantine
from reviewapp.jobs.attempts import Attempt
from reviewapp.projects.models import Item, Project, Scope
from reviewapp.review import schedule
from reviewapp.training import scoring
from reviewapp.training.engine import engine_of

MOST_LISTED = 20


def _images(project: Project) -> list[int]:
    # Fetched apart, so that finding their items cannot be planned as a walk through all items.
    return list(project.images.filter(set_aside=True).values_list("pk", flat=True))


def listing(project: Project) -> dict[str, Any]:
    """The paths of the first few quarantined images, and whether there are more."""
    items = Item.objects.filter(image__in=_images(project))
    paths = sorted(items.values_list("path", flat=True)[: MOST_LISTED + 1])
    return {"paths": paths[:MOST_LISTED], "more": len(paths) > MOST_LISTED}


@transaction.atomic
def release(*, project: Project) -> int:
    """End the quarantine, and count the images. One that still crashes a worker is quarantined again."""
    images = _images(project)
    project.images.filter(pk__in=images).update(set_aside=False)
    schedule.refresh(project.scopes.filter(pk__in=Item.objects.filter(image__in=images).values("scope")))
    return len(images)


def set_aside_crashing_images(attempt: Attempt, scopes: list[Scope]) -> list[str]:
    """If this job keeps crashing, quarantine the images that cause it. Returns a report line for each."""
    trials: dict[str, Any] = {}
    with ExitStack() as scorers:
        for scope in scopes if quarantine.due(attempt) else []:
            engine = engine_of(scope)
            scorer = scorers.enter_context(scoring.scorer(attempt, engine)) if scope.active_version else None

            def trial(item: Item, engine: Any = engine, scorer: scoring.Scorer | None = scorer) -> None:
                engine.probe(item, scorer.model if scorer else None)

            trials |= {item.image.sha256: partial(trial, item) for item in engine.suspects()}
        culprits = quarantine.culprits(attempt, trials, needs_survivor=True)
    if not culprits:
        return []
    images = Image.objects.filter(project=attempt.job.project, sha256__in=culprits)
    images.update(set_aside=True)
    paths = Item.objects.filter(image__in=images).order_by("path").values_list("path", flat=True)
    return [f"{path} is set aside: {quarantine.REASON}." for path in paths]
