"""Items as the models take them, and the jobs behind the click tool. Importing this loads torch."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from ml.segments import prompting
from ml.segments.arrays import Photo
from reviewapp.base import locks
from reviewapp.base.refusals import Refused
from reviewapp.claims.services import rle
from reviewapp.images import files
from reviewapp.jobs.attempts import Attempt
from reviewapp.projects.models import Item, Project
from reviewapp.training.engine import resources

LONGEST_SIDE = 1280


def photo(project: Project, item: Item) -> Photo:
    image = item.image
    load = partial(files.pixels, project, image.sha256, LONGEST_SIDE)
    return Photo(image.sha256, load, size=(image.width, image.height))


def _item(attempt: Attempt) -> Item:
    item = attempt.job.project.items.select_related("image").filter(pk=attempt.job.arguments["item"]).first()
    if item is None:
        raise Refused("This photo has been erased.")
    return item


def _preparing(item: Item) -> AbstractContextManager[bool]:
    """A click on a photo that is half prepared does better to wait than to begin again."""
    return locks.held(f"preparing {item.image.sha256}")


def prepare(attempt: Attempt) -> dict[str, Any]:
    item = _item(attempt)
    with _preparing(item):
        prompting.prepare(photo(attempt.job.project, item), progress=attempt.progress, **resources())
    return {}


def outline(attempt: Attempt) -> dict[str, Any]:
    item, asked = _item(attempt), attempt.job.arguments
    with _preparing(item):
        inside = prompting.outline(
            photo(attempt.job.project, item),
            points=[tuple(point) for point in asked["points"]],
            box=tuple(asked["box"]) if asked["box"] else None,
            size=rle.editing_size(item.image),
            progress=attempt.progress,
            **resources(),
        )
    return {"runs": rle.encode(inside.astype(np.uint8))}
