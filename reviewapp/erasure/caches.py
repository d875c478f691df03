"""Each worker drops what it holds, on disk or in memory, of images that no project has any more.

It compares its holdings with the database, so no list of erased images is kept for a machine that is down.
"""

from contextlib import suppress

from django.conf import settings
from django.dispatch import Signal
from django.utils import timezone

from ml.cache import FeatureCache
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.images.models import Image
from reviewapp.projects.models import Project

# For modules that keep something of images in memory. It may be sent while another thread runs a job.
sweeping = Signal()

_swept = ""


def sweep_if_due() -> None:
    """Sweep after each deletion in the audit log, and hourly for what a cancelled job wrote late."""
    global _swept
    deletions = AuditEntry.objects.filter(action=AuditAction.DELETION).order_by("-pk")
    newest = deletions.values_list("at", flat=True).first()
    if (stamp := f"{newest} {timezone.now():%F %H}") == _swept:
        return
    sweeping.send(None)
    # The workers of one machine share a folder.
    marker = settings.FEATURE_CACHE_DIR / "swept"
    with suppress(FileNotFoundError):
        if not marker.exists() or marker.read_text() != stamp:
            FeatureCache(settings.FEATURE_CACHE_DIR, settings.FEATURE_CACHE_BYTES).keep_only(_stored)
            marker.write_text(stamp)
    _swept = stamp


def _stored(hashes: set[str]) -> set[str]:
    # Naming every project lets PostgreSQL use the index, whose first column is the project.
    images = Image.objects.filter(project__in=list(Project.objects.values_list("pk", flat=True)))
    return set(images.filter(sha256__in=hashes).values_list("sha256", flat=True))
