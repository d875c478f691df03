from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from reviewapp.jobs.models import Job


class Source(models.TextChoices):
    """Why the item was shown to the person who decided it."""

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
    # The label, score and version of the item's prediction at the time.
    model_said = models.JSONField(null=True)
    replaces = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="+")
    # An idempotency key from the sender: sending it again stores nothing.
    key = models.CharField(max_length=100, blank=True)
    # The import that brought it, whose undo deletes it.
    origin = models.ForeignKey(
        "imports.Import", models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "item", "reviewer", "key", condition=~Q(key=""), name="one_decision_a_key"
            )
        ]
        indexes = [
            models.Index(fields=["project", "id"], name="decision_by_project"),
            models.Index(fields=["origin"], condition=Q(origin__isnull=False), name="decision_by_origin"),
        ]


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


class Lease(models.Model):
    """An item that is reserved for one reviewer until `expires_at`. A new ranking does not end a lease."""

    item = models.OneToOneField("projects.Item", models.DO_NOTHING, related_name="lease")
    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="leases")
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    source = models.CharField(max_length=20, choices=Source)
    # The revision that was handed out, which a decision refers to unless it names another.
    revision = models.PositiveIntegerField()
    taken_at = models.DateTimeField()
    expires_at = models.DateTimeField()


class SecondReviewPolicy(models.Model):
    project = models.OneToOneField("projects.Project", models.CASCADE, primary_key=True, related_name="+")
    # The percentage of items that get a second opinion.
    share = models.PositiveSmallIntegerField()

    class Meta:
        db_table = "teams_policy"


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

    class Meta:
        db_table = "teams_opinion"

    def as_decision(self) -> Decision:
        """For answering and comparing. It is never saved."""
        shared = [field.attname for field in self._meta.concrete_fields if field.name != "sent"]
        return Decision(**{name: getattr(self, name) for name in shared})


class SecondReviewState(models.TextChoices):
    WAITING = "waiting"
    DISPUTED = "disputed"
    # The two agree, or the first label has been replaced or undone.
    CLOSED = "closed"
    # An admin has ruled, after which neither opinion can be changed.
    SETTLED = "settled"


class SecondReview(models.Model):
    """An image that was sampled for a second opinion. A trigger closes it when the image is replaced."""

    project = models.ForeignKey(
        "projects.Project", models.CASCADE, related_name="second_reviews", db_index=False
    )
    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="+", db_index=False)
    item = models.ForeignKey("projects.Item", models.CASCADE, related_name="second_reviews", db_index=False)
    revision = models.PositiveIntegerField()
    state = models.CharField(max_length=10, choices=SecondReviewState, default=SecondReviewState.WAITING)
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
        db_table = "teams_draw"
        constraints = [models.UniqueConstraint("item", "revision", name="one_draw_a_revision")]
        indexes = [
            models.Index(fields=["scope", "author", "id"], condition=Q(state="waiting"), name="draw_order"),
            models.Index(fields=["holder"], condition=Q(holder__isnull=False), name="draw_by_holder"),
            models.Index(fields=["project", "id"], condition=Q(state="disputed"), name="draw_disputed"),
            models.Index(fields=["project", "compared_at"], name="draw_by_time"),
        ]


class Throughput(models.Model):
    """How many labels a person gave on one day at one pace, so that no page has to count decisions."""

    pk = models.CompositePrimaryKey("project_id", "day", "reviewer_id", "pace")
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    # A band of durations: see `throughput.py`.
    pace = models.SmallIntegerField()
    count = models.IntegerField()

    class Meta:
        db_table = "teams_work"


class Prediction(models.Model):
    """A model's newest output for an item. It has a table of its own, so that scoring blocks no decision.

    Change one through `predictions.store`: the triggers see inserts and deletes, but no updates.
    """

    item = models.OneToOneField("projects.Item", models.DO_NOTHING, primary_key=True)
    revision = models.PositiveIntegerField()
    version = models.ForeignKey("training.ModelVersion", models.DO_NOTHING, related_name="+")
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    scope = models.ForeignKey("projects.Scope", models.DO_NOTHING, related_name="+", db_index=False)
    label = models.CharField(max_length=30)
    score = models.FloatField()
    uncertainty = models.FloatField(default=0.0)
    # The smallest is labelled first.
    margin = models.FloatField(default=0.0)
    unfamiliar = models.BooleanField(default=False)
    details = models.JSONField(default=dict)
    # float16 values; near each other for items that are alike.
    signature = models.BinaryField(default=bytes)
    # A grey PNG over the whole image.
    heat = models.BinaryField(default=bytes)

    class Meta:
        db_table = "training_prediction"
        indexes = [
            models.Index(fields=["project", "score", "item"], name="prediction_by_score"),
            models.Index(fields=["scope", "score", "item"], name="prediction_by_scope"),
            models.Index(fields=["project", "uncertainty", "item"], name="prediction_by_doubt"),
            models.Index(fields=["scope", "label", "score", "item"], name="prediction_by_label"),
            models.Index(
                fields=["scope", "item"], condition=Q(unfamiliar=True), name="prediction_unfamiliar"
            ),
        ]


class LabelScore(models.Model):
    """An item's label beside its prediction's numbers, so that one index covers both. Triggers write it.

    Every labelled and scored item has a row. It has no score if a scoring had the prediction locked at the
    time of the decision, until the item is next scored. There may be outdated rows too, so use these only to
    find candidates, and check the item itself.
    """

    item = models.ForeignKey(
        "projects.Item", models.DO_NOTHING, db_constraint=False, related_name="label_scores"
    )
    project = models.ForeignKey(
        "projects.Project", models.CASCADE, db_constraint=False, db_index=False, related_name="label_scores"
    )
    label = models.CharField(max_length=30)
    score = models.FloatField(null=True)
    uncertainty = models.FloatField(null=True)
    # The prediction is known, has the same label, and is not of an unfamiliar image.
    agrees = models.BooleanField()

    class Meta:
        db_table = "training_pairing"
        indexes = [
            models.Index(fields=["project", "label", "score", "item"], name="pairing_by_score"),
            models.Index(fields=["project", "label", "uncertainty", "item"], name="pairing_by_doubt"),
            models.Index(
                fields=["project", "label", "item"], condition=Q(agrees=False), name="pairing_at_odds"
            ),
        ]


class PredictionCount(models.Model):
    """The rows of a scope, version and label add up to the number of such predictions. A trigger writes them.

    There can be several, because a writer adds a row of its own rather than wait for another's.
    """

    scope = models.ForeignKey("projects.Scope", models.DO_NOTHING, db_constraint=False, related_name="+")
    version = models.ForeignKey(
        "training.ModelVersion", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    label = models.CharField(max_length=30)
    count = models.BigIntegerField()

    class Meta:
        db_table = "training_scored"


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

    class Meta:
        db_table = "training_pendingscoring"
