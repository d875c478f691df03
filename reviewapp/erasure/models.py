from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Now

MAX_DAYS = 36_500


class PendingDeletion(models.Model):
    """What one erasure has yet to delete from storage. Written in the transaction that deletes the rows."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="pending_deletions")
    # Of images, each with its original and all that was made from it.
    hashes = models.JSONField()
    # Names in storage of files that were waiting to be imported.
    uploads = models.JSONField()
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        db_table = "erasure_remnant"


class Retention(models.Model):
    """A project's retention period. A project without one keeps everything."""

    project = models.OneToOneField("projects.Project", models.CASCADE, primary_key=True, related_name="+")
    days = models.PositiveIntegerField(validators=[MinValueValidator(1), MaxValueValidator(MAX_DAYS)])
    # Whether age also erases what still waits for a person.
    undecided = models.BooleanField(default=False)
    due_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"{self.days:,} day{'s' * (self.days != 1)}"
