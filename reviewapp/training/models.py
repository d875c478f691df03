from enum import StrEnum
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from reviewapp.training import kinds


class Job(models.Model):
    """The truth about a piece of background work; Celery's message only wakes a worker."""

    class Kind(StrEnum):
        """The core's kinds. Workflows add their own."""

        IMPORT = "import"
        SCORE = "score"
        TRAIN = "train"
        SURVEY = "survey"

    class State(models.TextChoices):
        QUEUED = "queued", "Waiting"
        RUNNING = "running", "Running"
        DONE = "done", "Done"
        FAILED = "failed", "Failed"
        CANCELLED = "cancelled", "Cancelled"

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=20, db_index=True)
    # Two waiting jobs of one kind and subject are the same job.
    subject = models.CharField(max_length=100, blank=True)
    arguments = models.JSONField(default=dict)
    # Nobody, when it started by itself or from a command.
    requested_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    stage = models.TextField(blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    # Held by the attempt that may write; a new attempt or a cancellation takes it away.
    token = models.UUIDField(null=True)
    deaths = models.PositiveIntegerField(default=0)
    # The search for an image that kills its worker: see `screening`.
    screening = models.JSONField(default=dict, db_default={})
    # Of a training that started by itself: the newest decision at the time. The next one counts from there.
    due_after = models.BigIntegerField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state"], condition=Q(state__in=["queued", "running"]), name="open_jobs"),
            models.Index(fields=["project", "finished_at"], name="job_by_end"),
            models.Index(fields=["project", "kind", "subject"], name="job_by_subject"),
            models.Index(
                fields=["project", "due_after"], condition=Q(due_after__isnull=False), name="job_by_due"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.handling.title} {self.pk}"

    @property
    def handling(self) -> kinds.Handling:
        return kinds.all_kinds()[self.kind]

    @property
    def automatic(self) -> bool:
        """Whether it is a training that nobody asked for."""
        return bool(self.arguments.get("automatic"))

    @property
    def is_open(self) -> bool:
        return self.state in OPEN


OPEN = [Job.State.QUEUED, Job.State.RUNNING]


FILES_TO_DELETE = Q(deleted_at__isnull=False) & ~Q(folder="")


class VersionQuerySet(models.QuerySet["ModelVersion"]):
    def kept(self) -> Self:
        return self.filter(deleted_at=None)


class ModelVersion(models.Model):
    """Its folder in storage holds all that is needed to use it, and is never changed.

    A deleted version loses its folder and keeps its row, which predictions, claims, verifications and
    learning curves go on naming.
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
    # What the held-out labels said on the day.
    metrics = models.JSONField()
    # Why it did not become active when it was trained, if it did not.
    held_back = models.TextField(blank=True)
    # Its training started by itself, and no admin has activated or pinned it.
    prunable = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)

    objects = VersionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint("scope", "number", name="one_version_a_number")]
        indexes = [models.Index(fields=["deleted_at"], condition=FILES_TO_DELETE, name="version_files_left")]

    def __str__(self) -> str:
        return f"version {self.number}"


class Prediction(models.Model):
    """The newest opinion of a model on an item. Apart from the item, so that scoring blocks no decision."""

    item = models.OneToOneField("projects.Item", models.DO_NOTHING, primary_key=True)
    revision = models.PositiveIntegerField()
    version = models.ForeignKey(ModelVersion, models.DO_NOTHING, related_name="+")
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    scope = models.ForeignKey("projects.Scope", models.DO_NOTHING, related_name="+", db_index=False)
    label = models.CharField(max_length=30)
    score = models.FloatField()
    uncertainty = models.FloatField()
    # The smallest is labelled first.
    margin = models.FloatField()
    unfamiliar = models.BooleanField()
    details = models.JSONField()
    # float16 values; near each other for items that are alike.
    signature = models.BinaryField()
    # A grey PNG over the whole image.
    heat = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "score", "item"], name="prediction_by_score"),
            models.Index(fields=["scope", "score", "item"], name="prediction_by_scope"),
            models.Index(fields=["project", "uncertainty", "item"], name="prediction_by_doubt"),
            models.Index(fields=["scope", "label", "score", "item"], name="prediction_by_label"),
            models.Index(
                fields=["scope", "item"], condition=Q(unfamiliar=True), name="prediction_unfamiliar"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.label} {self.score:.2f}"


class Pairing(models.Model):
    """An item's label beside its prediction's numbers, so that one index covers both. Triggers write it.

    Every labelled and scored item has a row that is either right or has no score. The latter is left by a
    decision that would have had to wait for the prediction, and goes when the item is next scored. There may
    be outdated rows too, so these only say where to look: whoever reads them checks the item.
    """

    item = models.ForeignKey("projects.Item", models.DO_NOTHING, db_constraint=False, related_name="pairings")
    project = models.ForeignKey(
        "projects.Project", models.CASCADE, db_constraint=False, db_index=False, related_name="pairings"
    )
    label = models.CharField(max_length=30)
    score = models.FloatField(null=True)
    uncertainty = models.FloatField(null=True)
    # The prediction is known, has the same label, and is not of an unfamiliar image.
    agrees = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(fields=["project", "label", "score", "item"], name="pairing_by_score"),
            models.Index(fields=["project", "label", "uncertainty", "item"], name="pairing_by_doubt"),
            models.Index(
                fields=["project", "label", "item"], condition=Q(agrees=False), name="pairing_at_odds"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.item_id} is {self.label}"


class Scored(models.Model):
    """The rows of a scope, version and label add up to the number of such predictions. A trigger writes them.

    There can be several, because a writer adds a row of its own rather than wait for another's.
    """

    scope = models.ForeignKey("projects.Scope", models.DO_NOTHING, db_constraint=False, related_name="+")
    version = models.ForeignKey(
        ModelVersion, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    label = models.CharField(max_length=30)
    count = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.count} predicted {self.label}"


class PendingScoring(models.Model):
    """A scope's predictions, or the inbox, routes and queue that follow from them, are behind.

    Each request adds a row, and a scoring that gets to its end removes the rows that it saw at its start.
    So one that is cancelled, fails or is overtaken leaves a row, and no request waits for a scoring's lock.
    """

    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="pending_scorings")
    # The job that was to do it.
    job = models.ForeignKey(
        Job, models.SET_NULL, null=True, db_constraint=False, db_index=False, related_name="+"
    )

    def __str__(self) -> str:
        return f"scoring of {self.scope_id}"
