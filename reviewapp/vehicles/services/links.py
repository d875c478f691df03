"""Links with which a driver, who has no account, sends one photo."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone

from ml.vehicles.reasons import RETAKE, REVIEW
from reviewapp.accounts.tokens import digest
from reviewapp.base.refusals import Conflict
from reviewapp.jobs.registry import Priority
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.vehicles.models import CaptureLink, Verification
from reviewapp.vehicles.services import registry, submitting

HOURS = 48
MAX_HOURS = 30 * 24


@transaction.atomic
def issue(
    *,
    project: Project,
    vehicle: str,
    driver: str = "",
    plate: str = "",
    language: str = "",
    hours: float = HOURS,
    secret: str = "",
) -> tuple[CaptureLink, str]:
    """The link and its path. Only a hash of the secret is kept."""
    lifecycle.lock(project)
    secret = secret or secrets.token_urlsafe(32)
    # A used link is kept as long as its photo, since a moderator may still ask for a retake.
    project.capture_links.filter(last=None, expires_at__lt=timezone.now()).delete()
    link = project.capture_links.create(
        digest=digest(secret),
        vehicle=registry.get_or_create(project, [vehicle])[vehicle],
        driver=driver,
        declared=plate,
        language=language,
        expires_at=timezone.now() + timedelta(hours=hours),
    )
    return link, reverse("vehicles:capture", args=[secret])


def find(secret: str) -> CaptureLink | None:
    """A link does not expire while its driver waits for a verdict."""
    live = Q(expires_at__gt=timezone.now()) | Q(last__verdict__in=["", REVIEW])
    found = CaptureLink.objects.filter(live, digest=digest(secret))
    return found.select_related("project", "vehicle", "last__item__decision").first()


def takes_photo(link: CaptureLink) -> bool:
    """A link is open until it has brought a photo, and again while that photo's verdict is a retake."""
    return link.last is None or link.last.verdict == RETAKE


def prolong(decided: Sequence[Verification]) -> None:
    """A person has changed these verdicts. Their drivers need time to see that, and to try again."""
    until = timezone.now() + timedelta(hours=HOURS)
    CaptureLink.objects.filter(last__in=decided, expires_at__lt=until).update(expires_at=until)


def use(link: CaptureLink, photo: submitting.UploadedPhoto) -> None:
    with lifecycle.import_lock(link.project), transaction.atomic():
        # Lock the project and not the link's row. A verdict locks the label counts and then the link, and a
        # new photo needs the label counts too, so the two could deadlock.
        lifecycle.lock(link.project)
        get_object_or_404(CaptureLink, pk=link.pk)
        link.refresh_from_db(fields=["last"])
        if link.last and link.last.item.image.sha256 == photo.sha256:
            return  # A phone that lost the answer, and sends again.
        if not takes_photo(link):
            raise Conflict("This link has been used.")
        link.last = submitting.submit(
            project=link.project,
            photo=photo,
            vehicle=link.vehicle.external_id,
            driver=link.driver,
            plate=link.declared,
            priority=Priority.FIRST,
        )
        link.save(update_fields=["last"])
