from datetime import timedelta
from enum import StrEnum

from django.conf import settings
from django.db import models
from django.db.models import Q

from reviewapp.jobs import registry


class Job(models.Model):
    """A piece of background work. This row holds all of its state; Celery's message only wakes a worker."""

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
    priority = models.PositiveSmallIntegerField(db_default=registry.Priority.NORMAL.value)
    # How long it ran in the attempts that gave way to other jobs.
    worked = models.DurationField(db_default=timedelta(0))
    # A kind of job. This one waits while the project has such a job open.
    behind = models.CharField(max_length=20, blank=True, db_default="")
    stage = models.TextField(blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    result = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    # Held by the attempt that may write; a new attempt or a cancellation takes it away.
    token = models.UUIDField(null=True)
    crash_count = models.PositiveIntegerField(default=0, db_column="deaths")
    # The search for an image that kills its worker: see `quarantine.py`.
    quarantine = models.JSONField(default=dict, db_default={}, db_column="screening")
    # Of a training that started by itself: the newest decision at the time. The next one counts from there.
    due_after = models.BigIntegerField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "training_job"
        indexes = [
            # Given two for open jobs, the planner picks the wrong one while its statistics lag a burst.
            models.Index(
                fields=["state", "project", "kind", "priority", "worked", "id"],
                condition=Q(state__in=["queued", "running"]),
                name="open_jobs_in_order",
            ),
            models.Index(
                fields=["project", "kind", "started_at"],
                condition=Q(started_at__isnull=False),
                name="job_by_start",
            ),
            models.Index(fields=["project", "finished_at"], name="job_by_end"),
            models.Index(fields=["project", "kind", "subject"], name="job_by_subject"),
            models.Index(
                fields=["project", "due_after"], condition=Q(due_after__isnull=False), name="job_by_due"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.type.title} {self.pk}"

    @property
    def type(self) -> registry.JobType:
        return registry.job_types()[self.kind]

    @property
    def automatic(self) -> bool:
        """Whether it is a training that nobody asked for."""
        return bool(self.arguments.get("automatic"))

    @property
    def is_open(self) -> bool:
        return self.state in OPEN


OPEN = [Job.State.QUEUED, Job.State.RUNNING]
