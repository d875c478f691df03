"""Fills a project with inspected vehicles, and times the search for duplicates. Runs inside Django."""

import hashlib
import os
import time
from pathlib import Path

import numpy as np
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from reviewapp.images import files
from reviewapp.imports import intake
from reviewapp.imports.plan import Place
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.vehicles.demo import synthetic
from reviewapp.vehicles.models import SCOPE, Inspection, Vehicle
from reviewapp.vehicles.services import submitting
from reviewapp.vehicles.worker import history, inspections

BATCH = 5000


def fill(slug: str, size: int) -> None:
    """Each has its own plate, driver and random vectors, and a batch shares one real photo's files."""
    project, chance = lifecycle.create(kind="vehicles", slug=slug), np.random.default_rng(0)

    def like(vector: bytes | memoryview) -> bytes:
        values = chance.normal(size=len(vector) // 2)
        return (values / np.linalg.norm(values)).astype(np.float16).tobytes()

    for start in range(0, size, BATCH):
        sent = submitting.received(SimpleUploadedFile("a", synthetic.photo("teal", "AA 000 AA", shot=start)))
        files.store(project, sent.sha256, sent.file)
        names = [f"V{number}" for number in range(start, min(start + BATCH, size))]
        hashes = [sent.sha256, *(hashlib.sha256(name.encode()).hexdigest() for name in names[1:])]
        arrivals = zip(names, hashes, strict=True)
        intake.admit(
            project, [intake.IncomingFile(n, Place("", SCOPE, n), "", h, sent.facts) for n, h in arrivals]
        )
        first, *items = project.items.filter(path__in=names).select_related("image").order_by("pk")
        inspections.of(project, first.image)
        real = Inspection.objects.get(image=first.image)
        for shelf in ("originals", inspections.INSPECTIONS_FOLDER):
            original, *links = (Path(default_storage.path(files.name(project, shelf, h))) for h in hashes)
            for link in links:
                link.parent.mkdir(exist_ok=True)
                os.link(original, link)
        Inspection.objects.bulk_create(
            Inspection(
                project=project,
                image=item.image,
                recipe=real.recipe,
                fingerprint=like(real.fingerprint),
                look=like(real.look),
            )
            for item in items
        )
        Vehicle.objects.bulk_create(
            Vehicle(project=project, external_id=i.path, driver=i.path, plate_key=i.path, reference=i)
            for i in (first, *items)
        )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def search(slug: str) -> None:
    """Prints the milliseconds that each verification's copies, duplicates and look-alikes take to find."""
    project = Project.objects.get(slug=slug)
    inspections.catalogue(project)
    for verification in project.verifications.select_related("item__image"):
        photo, start = inspections.of(project, verification.item.image), time.perf_counter()
        history.look_up(verification, photo, registered="")
        print((time.perf_counter() - start) * 1000)
