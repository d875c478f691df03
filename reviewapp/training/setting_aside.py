"""Keeps models away from images that crash workers. People still see and decide those images."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from reviewapp.images.models import Image
from reviewapp.projects.models import Item, Scope
from reviewapp.training import scoring, screening
from reviewapp.training.attempts import Attempt
from reviewapp.training.engine import engine_of


def crashing_images(attempt: Attempt, scopes: list[Scope]) -> list[str]:
    """If this job keeps dying, set aside what kills it. Returns a line for each such image."""
    trials: dict[str, Any] = {}
    with ExitStack() as scorers:
        for scope in scopes if screening.due(attempt) else []:
            engine = engine_of(scope)
            scorer = scorers.enter_context(scoring.scorer(attempt, engine)) if scope.active_version else None

            def trial(item: Item, engine: Any = engine, scorer: scoring.Scorer | None = scorer) -> None:
                engine.rehearse(item, scorer.model if scorer else None)

            trials |= {item.image.sha256: partial(trial, item) for item in engine.suspects()}
        culprits = screening.culprits(attempt, trials, needs_survivor=True)
    if not culprits:
        return []
    images = Image.objects.filter(project=attempt.job.project, sha256__in=culprits)
    images.update(set_aside=True)
    paths = Item.objects.filter(image__in=images).order_by("path").values_list("path", flat=True)
    return [f"{path} is set aside: {screening.REASON}." for path in paths]
