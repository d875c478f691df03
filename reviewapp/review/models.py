from django.conf import settings
from django.db import models
from django.db.models import Q


class Source(models.TextChoices):
    """How an item came before the person who decided it."""

    ACQUISITION = "acquisition"
    AUDIT = "audit"
    DRIFT = "drift"
    FORWARDED = "forwarded"
    SECOND_LOOK = "second_look"
    CHOSEN = "chosen"
    IMPORTED = "imported"


class Action(models.TextChoices):
    LABEL = "label"
    SKIP = "skip"
    UNDO = "undo"


class Decision(models.Model):
    """Append-only: a trigger refuses every update. Undoing and overruling are new rows."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="decisions", db_index=False)
    item = models.ForeignKey("projects.Item", models.DO_NOTHING, related_name="decisions")
    revision = models.PositiveIntegerField()
    # Nobody, for an imported label.
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, db_index=False)
    action = models.CharField(max_length=10, choices=Action, default=Action.LABEL)
    # The revision's label once this decision is applied.
    label = models.CharField(max_length=30, blank=True)
    note = models.TextField(blank=True)
    # What the workflow keeps beyond a label, such as masks.
    content = models.JSONField(null=True)
    source = models.CharField(max_length=20, choices=Source)
    duration_ms = models.PositiveIntegerField(null=True)
    # The label, score and version of the prediction that stood at the time.
    model_said = models.JSONField(null=True)
    replaces = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="+")
    # The sender's own name for this submission; sending it again stores nothing.
    key = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "item", "reviewer", "key", condition=~Q(key=""), name="one_decision_a_key"
            )
        ]
        indexes = [models.Index(fields=["project", "id"], name="decision_by_project")]

    def __str__(self) -> str:
        return f"{self.action} {self.label}"


class QueueEntry(models.Model):
    """An open item's place in one generation of its scope's ranking."""

    pk = models.CompositePrimaryKey("item_id", "generation")
    # No foreign key checks: they would lock every ranked item while a generation is written.
    item = models.ForeignKey("projects.Item", models.DO_NOTHING, db_constraint=False, db_index=False)
    scope = models.ForeignKey("projects.Scope", models.CASCADE, db_constraint=False, db_index=False)
    generation = models.BigIntegerField()
    position = models.BigIntegerField()
    source = models.CharField(max_length=20, choices=Source)

    class Meta:
        indexes = [
            models.Index(fields=["scope", "generation", "position"], name="queue_order"),
            models.Index(
                fields=["scope", "generation", "position"], condition=Q(source="audit"), name="audit_order"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.item_id} at {self.position}"


class Lease(models.Model):
    """An item in one person's hands. Leases outlive rankings."""

    item = models.OneToOneField("projects.Item", models.DO_NOTHING, related_name="lease")
    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="leases")
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    source = models.CharField(max_length=20, choices=Source)
    # The revision that was handed out, which a decision refers to unless it names another.
    revision = models.PositiveIntegerField()
    taken_at = models.DateTimeField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.item_id} with {self.reviewer_id}"
