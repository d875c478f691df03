"""Lists the images that are set aside for crashing workers, and lets models at them again."""

from typing import Any

from django.db import transaction

from reviewapp.projects.models import Item, Project
from reviewapp.training import schedule

MOST_LISTED = 20


def _images(project: Project) -> list[int]:
    # Fetched apart, so that finding their items cannot be planned as a walk through all items.
    return list(project.images.filter(set_aside=True).values_list("pk", flat=True))


def listing(project: Project) -> dict[str, Any]:
    """The first few paths, and whether there are more."""
    items = Item.objects.filter(image__in=_images(project))
    paths = sorted(items.values_list("path", flat=True)[: MOST_LISTED + 1])
    return {"paths": paths[:MOST_LISTED], "more": len(paths) > MOST_LISTED}


@transaction.atomic
def give(*, project: Project) -> int:
    """Returns how many images get one. Whichever still crashes a worker is set aside again."""
    images = _images(project)
    project.images.filter(pk__in=images).update(set_aside=False)
    schedule.refresh(project.scopes.filter(pk__in=Item.objects.filter(image__in=images).values("scope")))
    return len(images)
