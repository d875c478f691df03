"""The renderings workflow's tables.

A scope is one view of a car model, and a group is one configuration. A rendering that the model finds
defective is "forwarded" to the inbox, where similar defects are clustered and a person confirms them as a
fault. The screens and the API call a cluster a pile.
"""

from django.conf import settings
from django.db import models


class AuditFrame(models.Model):
    """The sampling frame of held-out renderings on which one model version is evaluated.

    The version's scores put each rendering in one of three strata: forwarded, doubted or cleared. Renderings
    that arrive after spot checks have begun form cohorts of their own (see `ml.renderings.cohorts`).
    """

    version = models.OneToOneField("training.ModelVersion", models.CASCADE, related_name="audit_frame")
    # One object for each stratum of each cohort: its `size`, how many of `keys` belong to it (`held_out`),
    # and optionally the positions, among those, of the images that have been `replaced`.
    strata = models.JSONField()
    # Big-endian 64-bit numbers, item id * 2^24 + revision: stratum by stratum, each in random order.
    keys = models.BinaryField(default=b"")
    # The score that separates the doubted stratum from the cleared one.
    doubted_above = models.FloatField(null=True)
    # Pairs of key and stratum, for the labelled held-out images that newer renders have replaced.
    replaced = models.JSONField(default=list)


class HeldOutLabel(models.Model):
    """The current label of one revision of a held-out rendering. A trigger on decisions maintains it."""

    pk = models.CompositePrimaryKey("item_id", "revision")
    item = models.ForeignKey(
        "projects.Item", models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    revision = models.PositiveIntegerField()
    scope = models.ForeignKey("projects.Scope", models.CASCADE, db_constraint=False, related_name="+")
    # "skip" if it was only skipped, and "" after the skip or the label has been undone.
    label = models.CharField(max_length=30, blank=True)
    # Whether any decision on it was a spot check or an imported label.
    checked = models.BooleanField()


class TimeSpent(models.Model):
    """One person's labelling time on one view, without breaks. A trigger on decisions adds to it."""

    pk = models.CompositePrimaryKey("scope_id", "reviewer")
    scope = models.ForeignKey(
        "projects.Scope", models.CASCADE, db_constraint=False, db_index=False, related_name="+"
    )
    # Part of the key only so that reviewers never wait for each other's row locks.
    reviewer = models.BigIntegerField()
    milliseconds = models.BigIntegerField()


class Fault(models.Model):
    """A defect of a car model that a person has confirmed and named. Its findings show where it occurs."""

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
    # Who last changed its name, note or state, and when.
    changed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    changed_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Finding(models.Model):
    """A fault seen in one revision of a rendering. It is deleted if that stops being labelled defective."""

    fault = models.ForeignKey(Fault, models.CASCADE, related_name="findings", db_index=False)
    item = models.ForeignKey("projects.Item", models.DO_NOTHING, related_name="findings", db_index=False)
    revision = models.PositiveIntegerField()
    image = models.ForeignKey("images.Image", models.DO_NOTHING, related_name="+")
    # Left, top, right, bottom, from 0 to 1.
    box = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("item", "revision", "fault", name="one_finding_a_fault")]
        indexes = [models.Index(fields=["fault", "item"], name="finding_by_fault")]


class DefectCluster(models.Model):
    """Renderings of one view that seem to show the same defect. Each scoring rebuilds the clusters."""

    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="piles")
    # The median box of its members' defects. Null for the cluster of outliers that resemble nothing else.
    box = models.JSONField(null=True)
    resembles = models.ForeignKey(Fault, models.SET_NULL, null=True, related_name="+")
    # The number of members, decided or not. A trigger maintains it.
    size = models.BigIntegerField(db_default=0)

    class Meta:
        db_table = "renderings_pile"


class ClusterMember(models.Model):
    """A rendering's place in a cluster. The row stays until the next rebuild, even once it is decided."""

    item = models.OneToOneField("projects.Item", models.DO_NOTHING, primary_key=True)
    revision = models.PositiveIntegerField()
    pile = models.ForeignKey(DefectCluster, models.CASCADE, related_name="members", db_index=False)
    # Its cosine similarity to the nearest cluster.
    likeness = models.FloatField()
    # Unlike the rest of its cluster, or scored with low confidence. Its checkbox starts unticked.
    odd = models.BooleanField()

    class Meta:
        db_table = "renderings_forwarded"
        indexes = [models.Index(fields=["pile", "odd", "-likeness", "item"], name="forwarded_in_order")]


class InboxExit(models.Model):
    """Marks a rendering that may have left the inbox since its view's clusters were built.

    To count what waits in a cluster, we check only the marked renderings and subtract those that have left.
    The marks have their own table so that no decision waits for a rebuild of the clusters. Triggers add a
    mark for each new label or image, and a rebuild clears them.
    """

    item = models.ForeignKey("projects.Item", models.DO_NOTHING, db_constraint=False, related_name="+")
    scope = models.ForeignKey("projects.Scope", models.CASCADE, db_constraint=False, related_name="+")

    class Meta:
        db_table = "renderings_departure"


class HandFound(models.Model):
    """Marks a rendering that a person labelled defective, and that may be in no cluster and no fault yet.

    As with `InboxExit`, a row only says which renderings to check, and lives apart from the clusters.
    """

    item = models.ForeignKey("projects.Item", models.DO_NOTHING, db_constraint=False, related_name="+")
    scope = models.ForeignKey("projects.Scope", models.CASCADE, db_constraint=False, related_name="+")
