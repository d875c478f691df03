"""Links with which a driver, who has no account, sends one photo."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone

from ml.vehicles.reasons import RETAKE
from reviewapp.accounts.tokens import digest
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.refusals import Conflict
from reviewapp.vehicles import register, submitting
from reviewapp.vehicles.models import CaptureLink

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
) -> tuple[CaptureLink, str]:
    """The link and its path. Only a hash of the secret is kept."""
    lifecycle.lock(project)
    secret = secrets.token_urlsafe(32)
    project.capture_links.filter(expires_at__lt=timezone.now()).delete()
    link = project.capture_links.create(
        digest=digest(secret),
        vehicle=register.named(project, [vehicle])[vehicle],
        driver=driver,
        declared=plate,
        language=language,
        expires_at=timezone.now() + timedelta(hours=hours),
    )
    return link, reverse("vehicles:capture", args=[secret])


def opened(secret: str) -> CaptureLink:
    live = CaptureLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())
    link = live.select_related("project", "vehicle", "last").first()
    if link is None:
        raise Http404
    return link


def takes_photo(link: CaptureLink) -> bool:
    """A link is used up by the first photo that is not sent straight back for a retake."""
    if link.last is None:
        return True
    return link.last.answer == link.last.verdict == RETAKE


@transaction.atomic
def use(link: CaptureLink, photo: submitting.Sent) -> None:
    # Before the link's row, as an erasure does.
    lifecycle.lock(link.project)
    get_object_or_404(CaptureLink.objects.select_for_update(), pk=link.pk)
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
    )
    link.save(update_fields=["last"])
