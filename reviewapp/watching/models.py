from django.db import models
from django.utils import timezone


class Watch(models.Model):
    """A folder on the workers' disk, or in a bucket, from which a project imports what is new."""

    class Every(models.IntegerChoices):
        MINUTE = 1, "Every minute"
        TEN_MINUTES = 10, "Every 10 minutes"
        HOUR = 60, "Every hour"
        DAY = 24 * 60, "Every day"

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="watches")
    source = models.CharField(max_length=1000)
    pattern = models.CharField(max_length=200, blank=True)
    minutes = models.PositiveIntegerField(choices=Every, default=Every.TEN_MINUTES)
    due_at = models.DateTimeField(default=timezone.now)

    # Why the last scan could not read it, if it could not.
    trouble = models.TextField(blank=True)

    # The last completed scan: the files it saw, those still being written, and those left out.
    looked_at = models.DateTimeField(null=True)
    files = models.BigIntegerField(default=0)
    waiting = models.BigIntegerField(default=0)
    left_out = models.BigIntegerField(default=0)
    # [path, reason] of the first few that were left out.
    problems = models.JSONField(default=list)

    # The last scan that imported something.
    brought_at = models.DateTimeField(null=True)
    added = models.BigIntegerField(default=0)
    replaced = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return self.source


class Seen(models.Model):
    """A file that was imported. It outlives its item and its watch, so that what was erased stays away."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    watch = models.ForeignKey(Watch, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    # Keyed hashes of its path, which may hold personal data, and of its bytes.
    key = models.UUIDField()
    content = models.UUIDField(null=True)
    stamp = models.TextField()
    # Its import was undone. Its own watch leaves it alone, and any other may bring it.
    undone = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint("project", "key", name="one_sighting_a_path")]


class Refusal(models.Model):
    """A file that was left out, and is not tried again until it changes."""

    watch = models.ForeignKey(Watch, models.CASCADE, related_name="refusals", db_index=False)
    key = models.UUIDField()
    stamp = models.TextField()
    reason = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("watch", "key", name="one_refusal_a_path")]
