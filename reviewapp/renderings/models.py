from django.conf import settings
from django.db import models


class AuditFrame(models.Model):
    """The held-out renderings by which one version is judged, stratified by that version's scores."""

    version = models.OneToOneField("training.ModelVersion", models.CASCADE, related_name="audit_frame")
    # For each stratum: its size, and [item id, revision] of its held-out renderings in random order.
    strata = models.JSONField()

    def __str__(self) -> str:
        return f"audit of {self.version}"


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

    def __str__(self) -> str:
        return self.name


class Finding(models.Model):
    """A fault as it was seen in one revision of a rendering."""

    fault = models.ForeignKey(Fault, models.CASCADE, related_name="findings")
    item = models.ForeignKey("projects.Item", models.DO_NOTHING, related_name="findings", db_index=False)
    revision = models.PositiveIntegerField()
    image = models.ForeignKey("images.Image", models.DO_NOTHING, related_name="+")
    # Left, top, right, bottom, from 0 to 1.
    box = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("item", "revision", "fault", name="one_finding_a_fault")]

    def __str__(self) -> str:
        return f"{self.fault} in {self.item}"


class Pile(models.Model):
    """Forwarded renderings of one view that look like one fault. Every scoring lays the piles anew."""

    scope = models.ForeignKey("projects.Scope", models.CASCADE, related_name="piles")
    # Where its renderings' faults are. The pile of those that resemble no other has none.
    box = models.JSONField(null=True)
    resembles = models.ForeignKey(Fault, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return f"pile in {self.scope}"


class Forwarded(models.Model):
    item = models.OneToOneField("projects.Item", models.DO_NOTHING, primary_key=True)
    revision = models.PositiveIntegerField()
    pile = models.ForeignKey(Pile, models.CASCADE, related_name="members")
    likeness = models.FloatField()
    # Unlike the rest of its pile, or only just forwarded: it is not ticked until someone ticks it.
    odd = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.item_id} in {self.pile_id}"
