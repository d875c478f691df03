from typing import Self

from django.db import models
from django.db.models import Q

FILES_TO_DELETE = Q(deleted_at__isnull=False) & ~Q(folder="")


class VersionQuerySet(models.QuerySet["ModelVersion"]):
    def kept(self) -> Self:
        return self.filter(deleted_at=None)


class ModelVersion(models.Model):
    """A trained model. Its folder in storage holds all that is needed to use it, and is never changed.

    A deleted version loses its folder and keeps its row, because predictions, learning curves and
    the workflows' own rows still refer to it.
    """

    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    # Empty once the files of a deleted version are gone.
    folder = models.CharField(max_length=200)
    settings = models.JSONField()
    seed = models.PositiveIntegerField()
    thresholds = models.JSONField()
    label_count = models.PositiveIntegerField()
    # A digest of what it was trained on, to tell whether training again would change anything.
    fingerprint = models.CharField(max_length=64)
    # The number of the version that its training went on from, unless it started afresh.
    started_from = models.PositiveIntegerField(null=True)
    # Its quality on the held-out labels that existed when it was trained.
    metrics = models.JSONField()
    # Why it did not become active when it was trained, if it did not.
    held_back = models.TextField(blank=True)
    # True if it was trained automatically, and no admin has activated or pinned it.
    prunable = models.BooleanField(default=False, db_default=False)
    # The ids of the imports that it learned from, and that have been undone since.
    undone_imports = models.JSONField(default=list, db_default=[])
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)

    objects = VersionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("scope", "number", name="one_version_a_number")]
        indexes = [models.Index(fields=["deleted_at"], condition=FILES_TO_DELETE, name="version_files_left")]

    def __str__(self) -> str:
        return f"version {self.number}"


class WorkerDevice(models.Model):
    """Where one worker process runs its networks."""

    host = models.TextField()
    pid = models.PositiveIntegerField()
    name = models.TextField()
    # Why it is the CPU although a GPU was expected, and what to do about it.
    problem = models.TextField(blank=True)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("host", "pid", name="one_device_a_worker")]
