from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from reviewapp.review.models import Action, Decision, Source


class Policy(models.Model):
    project = models.OneToOneField("projects.Project", models.CASCADE, primary_key=True, related_name="+")
    # The percentage of items that get a second opinion.
    share = models.PositiveSmallIntegerField()

    def __str__(self) -> str:
        return f"{self.share}%"


class Opinion(models.Model):
    """A label, skip or undo by a second reviewer. Not a Decision, so that nothing takes it for a label."""

    item = models.ForeignKey("projects.Item", models.CASCADE, related_name="opinions")
    revision = models.PositiveIntegerField()
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, db_index=False, related_name="+")
    action = models.CharField(max_length=10, choices=Action)
    label = models.CharField(max_length=30, blank=True)
    note = models.TextField(blank=True)
    content = models.JSONField(null=True)
    # The request that the content came from, as JSON, to be decided again if an admin sides with it.
    sent = models.TextField(default="{}")
    source = models.CharField(max_length=20, choices=Source)
    duration_ms = models.PositiveIntegerField(null=True)
    key = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.action} {self.label}"

    def as_decision(self) -> Decision:
        """For answering and comparing. It is never saved."""
        shared = [field.attname for field in self._meta.concrete_fields if field.name != "sent"]
        return Decision(**{name: getattr(self, name) for name in shared})


class State(models.TextChoices):
    WAITING = "waiting"
    DISPUTED = "disputed"
    # The two agree, or the first label no longer stands.
    CLOSED = "closed"
    # An admin has ruled, after which neither opinion can be changed.
    SETTLED = "settled"


class Draw(models.Model):
    """An image that the lot chose for a second opinion. A trigger closes it when the image is replaced."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="draws", db_index=False)
    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="+", db_index=False)
    item = models.ForeignKey("projects.Item", models.CASCADE, related_name="draws", db_index=False)
    revision = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # The reason that the queue gives for handing it out.
    source = models.CharField(max_length=20, choices=Source)
    created_at = models.DateTimeField(auto_now_add=True)

    # None while the label is taken back.
    first = models.ForeignKey(Decision, models.CASCADE, null=True, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    second = models.ForeignKey(Opinion, models.CASCADE, null=True, related_name="+")

    # Its lease. People in `shown_to` may answer however late; those in `barred` are not asked.
    holder = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    taken_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    shown_to = ArrayField(models.BigIntegerField(), default=list)
    barred = ArrayField(models.BigIntegerField(), default=list)

    # Set while there are two opinions, and copied from them so that the Team page needs no join.
    compared_at = models.DateTimeField(null=True)
    agrees = models.BooleanField(null=True)
    checker = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    labels = ArrayField(models.CharField(max_length=30), default=list)

    class Meta:
        constraints = [models.UniqueConstraint("item", "revision", name="one_draw_a_revision")]
        indexes = [
            models.Index(fields=["scope", "author", "id"], condition=Q(state="waiting"), name="draw_order"),
            models.Index(fields=["holder"], condition=Q(holder__isnull=False), name="draw_by_holder"),
            models.Index(fields=["project", "id"], condition=Q(state="disputed"), name="draw_disputed"),
            models.Index(fields=["project", "compared_at"], name="draw_by_time"),
        ]

    def __str__(self) -> str:
        return f"{self.item_id} {self.state}"


class Work(models.Model):
    """How many labels a person gave on one day at one pace, so that no page has to count decisions."""

    pk = models.CompositePrimaryKey("project_id", "day", "reviewer_id", "pace")
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    # See `throughput`.
    pace = models.SmallIntegerField()
    count = models.IntegerField()

    def __str__(self) -> str:
        return f"{self.count} by {self.reviewer_id} on {self.day}"
