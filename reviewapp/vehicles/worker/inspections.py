"""Runs the networks once on each image, caches the result, and indexes it. Importing this loads torch."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from django.conf import settings
from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import QuerySet
from django.dispatch import receiver

from ml.vehicles import inspection, serialization
from ml.vehicles.index import Index
from ml.vehicles.photo import Photo, Pixels
from reviewapp.base import locks
from reviewapp.erasure import caches, pending_deletions
from reviewapp.images import decoding, files
from reviewapp.images.encoding import encode
from reviewapp.images.models import Image
from reviewapp.jobs import quarantine
from reviewapp.projects.models import Project
from reviewapp.vehicles.demo import synthetic
from reviewapp.vehicles.models import Inspection
from reviewapp.vehicles.services.erasing import INSPECTIONS_FOLDER

# Beyond this a photo shows no more of a car, and only costs time.
LONGEST_SIDE = 4096
ROWS_AT_ONCE = 8192


def recipe() -> str:
    return f"{inspection.RECIPE}; {settings.DETECTOR}"


def current(project: Project) -> QuerySet[Inspection]:
    """Those that today's networks and settings made."""
    return Inspection.objects.filter(project=project, recipe=recipe())


def _inspect(pixels: Pixels) -> inspection.Inspection:
    return inspection.inspect(Photo(pixels), weights=settings.WEIGHTS_DIR, detector=settings.DETECTOR)


def warm_up(project: Project) -> None:
    _inspect(np.array(decoding.upright(synthetic.photo("red", "AB 123 CD", shot=1))))
    catalogue(project)


def of(project: Project, image: Image) -> inspection.Inspection:
    if Inspection.objects.filter(image=image, recipe=recipe()).exists():
        return serialization.loads(files.derived(project, INSPECTIONS_FOLDER, image.sha256))
    if image.set_aside:
        raise RuntimeError(f"the photo is set aside: {quarantine.REASON}")
    found = _inspect(files.pixels(project, image.sha256, LONGEST_SIDE))
    row = Inspection(project=project, image=image, recipe=recipe())
    row.fingerprint = found.fingerprint.vector.astype(np.float16).tobytes()
    if found.car and found.look:
        row.box, row.facing = list(found.car.box), found.look.facing
        row.look = found.look.vector.astype(np.float16).tobytes()
    if found.plate:
        row.plate, row.plate_jpeg = found.plate.text, encode(found.plate.picture, "JPEG", quality=92)
    with pending_deletions.unless_erased(image) as wanted:
        if not wanted:
            return found
        files.keep(project, INSPECTIONS_FOLDER, image.sha256, serialization.dumps(found))
        # Rows commit in the order of their ids, or a catalogue that reads on from the last would miss one.
        locks.for_transaction(f"inspections of project {project.pk}")
        Inspection.objects.filter(image=image).delete()
        row.save()
    return found


@dataclass
class Catalogue:
    """In-memory nearest-neighbour indexes of image ids, and the id of the last inspection loaded."""

    fingerprints: Index = field(default_factory=Index)
    looks: Index = field(default_factory=Index)
    last: int = 0


# By project id and creation time.
_catalogues: defaultdict[tuple[int, datetime], Catalogue] = defaultdict(Catalogue)


def catalogue(project: Project) -> Catalogue:
    """The project's catalogue, after loading what any worker has inspected since the last call."""
    known = _catalogues[project.pk, project.created_at]
    rows = current(project).order_by("pk")
    columns: Any = rows.values_list("pk", "image_id", "fingerprint", "look")
    while new := list(columns.filter(pk__gt=known.last)[:ROWS_AT_ONCE]):
        for index, column in ((known.fingerprints, 2), (known.looks, 3)):
            if filled := [row for row in new if row[column]]:
                vectors = np.frombuffer(b"".join(row[column] for row in filled), np.float16)
                index.add([row[1] for row in filled], vectors.reshape(len(filled), -1))
        known.last = new[-1][0]
    return known


@receiver(caches.sweeping)
def _drop_erased(**_: Any) -> None:
    for (project_id, _made), known in list(_catalogues.items()):
        # Before the database is asked, so that an image that arrives meanwhile is not taken for erased.
        held = known.fingerprints.ids()
        rows = Inspection.objects.filter(project=project_id).aggregate(ids=ArrayAgg("image_id", default=[]))
        gone = held[~np.isin(held, rows["ids"])]
        known.looks.drop(gone)
        known.fingerprints.drop(gone)
