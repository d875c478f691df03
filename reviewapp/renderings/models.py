from django.conf import settings
from django.db import models


class AuditFrame(models.Model):
    """The held-out renderings by which one version is judged, stratified by that version's scores."""

    version = models.OneToOneField("training.ModelVersion", models.CASCADE, related_name="audit_frame")
    # For each stratum of each cohort: its `size`, how many of the keys are its `held_out` renderings, and
    # perhaps the places among those of the images that have been `replaced`.
    strata = models.JSONField()
    # Big-endian 64-bit numbers, item id * 2^24 + revision: stratum by stratum, each in random order.
    keys = models.BinaryField(default=b"")
    # The score that parts the doubted from the cleared.
    doubted_above = models.FloatField(null=True)
    # Pairs of key and stratum, for the labelled held-out images that newer renders have replaced.
    replaced = models.JSONField(default=list)

    def __str__(self) -> str:
        return f"audit of {self.version}"


class HeldOutLabel(models.Model):
    """What the decisions on one revision of a held-out rendering come to. A trigger writes it."""

    pk = models.CompositePrimaryKey("item_id", "revision")
    item = models.ForeignKey(
        "projects.Item", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    revision = models.PositiveIntegerField()
    scope = models.ForeignKey("projects.Scope", models.CASCADE, db_constraint=False, related_name="+")
    # "skip" if it was skipped and has no label, and "" once that or the label is taken back.
    label = models.CharField(max_length=30, blank=True)
    # One of those decisions was a spot check, or imported.
    checked = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.item_id} r{self.revision} {self.label}"


class TimeSpent(models.Model):
    """By one person on one view, without breaks. A trigger on decisions adds to it."""

    pk = models.CompositePrimaryKey("scope_id", "reviewer")
    scope = models.ForeignKey(
        "projects.Scope", models.CASCADE, db_constraint=False, db_index=False, related_name="+"
    )
    # Only so that no reviewer waits for another's row.
    reviewer = models.BigIntegerField()
    milliseconds = models.BigIntegerField()

    def __str__(self) -> str:
        return f"{self.milliseconds} ms"


class Fault(models.Model):
    """A confirmed group: one fault of a car model, in all the renderings that show it."""

    class State(models.TextChoices):
        OPEN = "open"
        FIXED = "fixed"

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="faults")
    family = models.CharField(max_length=500, blank=True)
    name = models.CharField(max_length=120)
    note = models.TextField(max_length=2000, blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    confirmed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)
    confirmed_at = models.DateTimeField(auto_now_add=True)
    # Of the last change to its name, note or state.
    changed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    changed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Finding(models.Model):
    """A fault as it was seen in one revision of a rendering. It goes when that is relabelled."""

    fault = models.ForeignKey(Fault, models.CASCADE, related_name="findings", db_index=False)
    item = models.ForeignKey("projects.Item", models.DO_NOTHING, related_name="findings", db_index=False)
    revision = models.PositiveIntegerField()
    image = models.ForeignKey("images.Image", models.DO_NOTHING, related_name="+")
    # Left, top, right, bottom, from 0 to 1.
    box = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("item", "revision", "fault", name="one_finding_a_fault")]
        indexes = [models.Index(fields=["fault", "item"], name="finding_by_fault")]

    def __str__(self) -> str:
        return f"{self.fault} in {self.item}"


class DefectCluster(models.Model):
    """Forwarded renderings of one view that look like one fault. Every scoring lays the piles anew."""

    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="piles")
    # Where its renderings' faults are. The pile of those that resemble no other has none.
    box = models.JSONField(null=True)
    resembles = models.ForeignKey(Fault, models.SET_NULL, null=True, related_name="+")
    # Its number of members, waiting or not. A trigger keeps it.
    size = models.BigIntegerField(db_default=0)

    class Meta:
        db_table = "renderings_pile"

    def __str__(self) -> str:
        return f"pile in {self.scope}"


class ClusterMember(models.Model):
    item = models.OneToOneField("projects.Item", models.DO_NOTHING, primary_key=True)
    revision = models.PositiveIntegerField()
    pile = models.ForeignKey(DefectCluster, models.CASCADE, related_name="members", db_index=False)
    likeness = models.FloatField()
    # Unlike the rest of its pile, or only just forwarded: it is not ticked until someone ticks it.
    odd = models.BooleanField()

    class Meta:
        db_table = "renderings_forwarded"
        indexes = [models.Index(fields=["pile", "odd", "-likeness", "item"], name="forwarded_in_order")]

    def __str__(self) -> str:
        return f"{self.item_id} in {self.pile_id}"


class InboxExit(models.Model):
    """A rendering that may have left the inbox since its view's piles were laid.

    Every member of a pile that no longer waits has one, so a pile is counted by looking at these alone.
    They are noted apart from the piles, so that no decision waits while those are laid. Triggers add them
    for new labels and images, and clear them when piles are laid.
    """

    item = models.ForeignKey("projects.Item", models.DO_NOTHING, db_constraint=False, related_name="+")
    scope = models.ForeignKey("projects.Scope", models.CASCADE, db_constraint=False, related_name="+")

    class Meta:
        db_table = "renderings_departure"

    def __str__(self) -> str:
        return f"exit of {self.item_id}"


class HandFound(models.Model):
    """A rendering that was labelled defective, and may lie in no pile and belong to no fault.

    Like departures, these are noted apart from the piles, and only say where to look.
    """

    item = models.ForeignKey("projects.Item", models.DO_NOTHING, db_constraint=False, related_name="+")
    scope = models.ForeignKey("projects.Scope", models.CASCADE, db_constraint=False, related_name="+")

    def __str__(self) -> str:
        return f"{self.item_id} found by hand"
