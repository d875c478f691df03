from django.conf import settings
from django.db import models
from django.utils import timezone


class StagedFile(models.Model):
    """A file that has been uploaded and waits for its import job."""

    class Part(models.TextChoices):
        FILES = "files"
        LABELS = "labels"
        OPTIONS = "options"

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="staged_files")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    upload = models.UUIDField()
    part = models.CharField(max_length=10, choices=Part)
    path = models.TextField()
    # The files of one request share a stored file.
    stored_as = models.CharField(max_length=200)
    offset = models.BigIntegerField(default=0, db_default=0)
    size = models.BigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["upload"], name="staged_by_upload")]


class Import(models.Model):
    """The record of one import. The revisions and decisions that it made name it as their `origin`."""

    class Via(models.TextChoices):
        COMMAND = "command", "The command"
        UPLOAD = "upload", "An upload"
        WATCH = "watch", "A watched folder"

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="imports", db_index=False)
    # Nobody, for the command and for a watched folder.
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    via = models.CharField(max_length=10, choices=Via)
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="imports")
    # The names of the first few folders or files that were imported.
    sources = models.JSONField(default=list)
    # `Report.as_json()`, and its first line for lists. Both are empty until it has finished.
    report = models.JSONField(default=dict)
    summary = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # False if it is known only from its job, so that nothing says what it changed.
    undoable = models.BooleanField(default=True)

    # The last request to undo it.
    undone_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    undo_job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    # When an undo last got to its end.
    undone_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="import_by_project")]

    def __str__(self) -> str:
        return f"Import {self.pk}"

    @property
    def state(self) -> str:
        if self.undo_job and self.undo_job.is_open:
            return "undoing"
        if self.undone_at:
            return "undone"
        if self.summary:
            return "done"
        return "running" if self.job and self.job.is_open else "unfinished"


class Change(models.Model):
    """Something besides images and labels that an import changed, with what its undo needs to know.

    A row that holds personal data names its group or its item, so that it is erased with that.
    """

    record = models.ForeignKey(Import, models.CASCADE, related_name="changes")
    kind = models.CharField(max_length=20)
    group = models.ForeignKey("projects.Group", models.CASCADE, null=True, related_name="+")
    item = models.ForeignKey("projects.Item", models.CASCADE, null=True, related_name="+")
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)
