"""A photo comes in to be verified, through the API, a page or a driver's link."""

import hashlib
import json
import uuid
from dataclasses import dataclass

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpRequest

from ml import memory_budget
from ml.vehicles.plates import text
from reviewapp.base.refusals import Conflict, Refused, TooLarge, TooMany
from reviewapp.images import decoding, files
from reviewapp.imports import intake
from reviewapp.imports.plan import Place
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.jobs.registry import Priority
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.vehicles.models import SCOPE, Verification
from reviewapp.vehicles.services import registry

# The JPEG of a 200-megapixel phone has 40 to 70 MB.
MAX_PHOTO_BYTES = 100_000_000
FIELDS_BYTES = 100_000
FOLDER = "verifications"


@dataclass(frozen=True)
class UploadedPhoto:
    file: UploadedFile
    sha256: str
    facts: decoding.Facts


def refuse_oversized(request: HttpRequest, *, photos: int) -> None:
    """Refuse a request by its Content-Length, before its body is parsed."""
    length = request.META.get("CONTENT_LENGTH", "")
    if length.isdecimal() and int(length) > photos * MAX_PHOTO_BYTES + FIELDS_BYTES:
        raise TooLarge(f"A photo can have at most {MAX_PHOTO_BYTES // 10**6} MB.")


@memory_budget.limited
def received(file: UploadedFile, name: str = "photo") -> UploadedPhoto:
    if (file.size or 0) > MAX_PHOTO_BYTES:
        raise TooLarge(f"The {name} can have at most {MAX_PHOTO_BYTES // 10**6} MB.")
    memory_budget.take(file.size or 0)
    file.seek(0)
    data = file.read()
    try:
        return UploadedPhoto(file, hashlib.sha256(data).hexdigest(), decoding.inspect(data))
    except decoding.BadImage as error:
        raise Refused(f"The {name} cannot be used: {error}.") from error


def submit(
    *,
    project: Project,
    photo: UploadedPhoto,
    reference: UploadedPhoto | None = None,
    vehicle: str = "",
    driver: str = "",
    plate: str = "",
    key: str = "",
    priority: Priority = Priority.NORMAL,
) -> Verification:
    """A new verification that waits for its checks, or the one that this key has made before."""
    content = [photo.sha256, reference and reference.sha256, vehicle, driver, plate]
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    with lifecycle.import_lock(project), transaction.atomic():
        # A repeated request stores no files, since a file that no row names could never be erased.
        if not (key and project.verifications.filter(key=key).exists()):
            _refuse_if_full(project, priority)
            for sent in filter(None, [photo, reference]):
                files.store(project, sent.sha256, sent.file)
        lifecycle.lock(project)
        if key and (earlier := project.verifications.filter(key=key).first()):
            if earlier.digest != digest:
                raise Conflict("This idempotency key was already used for a different request.")
            return earlier
        # One car must be on one side of the held-out split, as far as a request tells which car it is.
        group = vehicle or (f"plate {text.key(plate)}" if plate else f"photo {(reference or photo).sha256}")
        path = f"{FOLDER}/{uuid.uuid4().hex}.{photo.facts.extension}"
        file = intake.IncomingFile(path, Place("", SCOPE, group), "", photo.sha256, photo.facts)
        intake.admit(project, [file])
        item = project.items.select_related("group").get(path=path)
        on_file = registry.get_or_create(project, [vehicle])[vehicle] if vehicle else None
        verification = Verification(item=item, project=project, vehicle=on_file, key=key, digest=digest)
        verification.driver, verification.declared = driver or (on_file.driver if on_file else ""), plate
        if reference:
            facts = {"held_out": item.group.held_out, **vars(reference.facts)}
            verification.reference = project.images.get_or_create(sha256=reference.sha256, defaults=facts)[0]
        verification.save(force_insert=True)
        job_queue.request(project=project, kind="verify", subject=str(item.pk), priority=priority)
    return verification


def awaited(project: Project, verification_id: int) -> None:
    """Someone has begun to wait for a photo that was sent earlier."""
    job_queue.hurry(project.jobs.filter(kind="verify", subject=str(verification_id)), Priority.AWAITED)


def _refuse_if_full(project: Project, priority: Priority) -> None:
    """Only the photos that would go before this one count, so that a backlog locks out no driver."""
    ahead = project.jobs.filter(kind="verify", state=Job.State.QUEUED, priority__lte=priority)
    if ahead[: settings.MAX_PENDING].count() == settings.MAX_PENDING:
        raise TooMany(f"{settings.MAX_PENDING:,} photos are waiting for their checks. Send this one later.")
