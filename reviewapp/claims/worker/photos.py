"""Items as the models take them, and the jobs behind the click tool. Importing this loads torch."""

from functools import partial
from typing import Any

import numpy as np
from django.dispatch import receiver

from ml.segments import prompting
from ml.segments.arrays import Photo
from reviewapp.base.refusals import Refused
from reviewapp.claims.services import rle
from reviewapp.erasure import caches
from reviewapp.images import files
from reviewapp.jobs import job_queue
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


@receiver(caches.sweeping)
def _drop_embeddings(**_: Any) -> None:
    prompting.forget()


def prepare(attempt: Attempt) -> dict[str, Any]:
    prompting.prepare(photo(attempt.job.project, _item(attempt)), progress=attempt.progress, **resources())
    # A click that nobody waits for, so that the first real one finds its worker's model loaded.
    warm_up = {**attempt.job.arguments, "points": [[0.5, 0.5, True]], "box": None}
    job_queue.request(project=attempt.job.project, kind="outline", subject="rehearsal", arguments=warm_up)
    return {}


def outline(attempt: Attempt) -> dict[str, Any]:
    item, asked = _item(attempt), attempt.job.arguments
    inside = prompting.outline(
        photo(attempt.job.project, item),
        points=[tuple(point) for point in asked["points"]],
        box=tuple(asked["box"]) if asked["box"] else None,
        size=rle.editing_size(item.image),
        progress=attempt.progress,
        **resources(),
    )
    return {"runs": rle.encode(inside.astype(np.uint8))}
