from django.conf import settings
from django.db import models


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
