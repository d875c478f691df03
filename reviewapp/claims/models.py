"""The claims workflow's tables.

A claim is a group, and its photos are the group's items. Each photo has two layers of masks, parts and
damage. After scoring, a claim is routed: it is settled automatically, or waits for a person to close it.
"""

import colorsys

from django.conf import settings
from django.db import models

from reviewapp.base import etags

REVIEWED = "reviewed"
# Not a car, or too poor a photo. It is not trained on, and counts as showing no damage.
UNUSABLE = "unusable"
# The choices of part segmenter.
OURS, PROBABILITIES, ONNX = "ours", "probabilities", "onnx"


class Layer(models.TextChoices):
    PARTS = "parts"
    DAMAGE = "damage"


class Category(models.Model):
    """A class of part or of damage. It is never deleted, so that stored masks keep their meaning."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="categories")
    layer = models.CharField(max_length=10, choices=Layer)
    # Its value in masks. A file's own background class has 0.
    value = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=100)
    # Label files and segmenters go on using a name after it has been changed here.
    former_names = models.JSONField(default=list)
    # The id and supercategory that it had in the imported file, which exports write again.
    number = models.BigIntegerField(null=True)
    supercategory = models.CharField(max_length=100, blank=True)
    # Not offered and not trained, but kept in the masks that have it.
    retired = models.BooleanField(default=False)
    # A default that nobody has used or edited, which an imported file's classes may displace.
    placeholder = models.BooleanField(default=False)
    # "#rrggbb", if someone has chosen one.
    colour = models.CharField(max_length=7, blank=True, db_default="", default="")
    # Once it is merged or moved: the class that its value stands for, and the place of that change among the
    # project's. See `services/class_changes.py`.
    became = models.ForeignKey("self", models.CASCADE, null=True, related_name="predecessors")
    change_number = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("project", "layer", "value", name="one_category_a_value")]

    def __str__(self) -> str:
        return self.name

    @property
    def etag(self) -> str:
        return etags.of(self.name, self.retired, self.colour)

    @property
    def shown_colour(self) -> str:
        """By default, parts are green to violet and damage is near red. Orange is kept for doubt."""
        first, span = (85, 205) if self.layer == Layer.PARTS else (315, 50)
        # The golden ratio keeps neighbouring values far apart.
        hue = (first + span * (self.value * 0.618034 % 1)) / 360
        channels = colorsys.hls_to_rgb(hue, (0.66, 0.52, 0.6)[self.value % 3], 0.9)
        return self.colour or f"#{bytes(round(255 * channel) for channel in channels).hex()}"

    @property
    def fate(self) -> str:
        """What became of a class that was merged or moved."""
        assert self.became is not None
        if self.became.name == self.name:
            return f"“{self.name}” has been moved to {self.became.layer}."
        return f"“{self.name}” has become “{self.became.name}”, a class of {self.became.layer}."


class Route(models.TextChoices):
    PERSON = "person"
    AUTOMATIC = "automatic"


class Reason(models.TextChoices):
    NO_MODEL = "no_model", "No model for both parts and damage has been trained yet."
    UNPROCESSED = "unprocessed_photo", "A photo has not been processed."
    UNUSABLE = "unusable_photo", "A person marked a photo as unusable."
    UNEXPECTED = "unexpected_region", "The car shows something that the model has never seen."
    NO_DAMAGE = "no_damage_found", "The model found no damage."
    BACKGROUND = "damage_on_background", "Some damage lies on no known part."
    DOUBTFUL = "doubtful_damage", "Some damage, or a part under it, may be wrong."
    UNLISTED = "unlisted_damage", "The model saw traces of damage that are too small or too doubtful to list."
    OFF = "automation_off", "Automation is off until held-out claims show that it is safe."
    AUDIT = "audit", "The model is sure, but this claim is in the random audit."
    IN_HAND = "in_review", "A person has started to review it."
    CLOSED_BEFORE = "closed_before", "A person has closed it before, so it stays with people."
    CONFIDENT = "confident", "All damage lies on segments that the model is sure of."


# The reasons that reveal what the model has found.
_REVEALING_REASONS = {
    Reason.UNEXPECTED,
    Reason.NO_DAMAGE,
    Reason.BACKGROUND,
    Reason.DOUBTFUL,
    Reason.UNLISTED,
    Reason.OFF,
    Reason.AUDIT,
}


class Outcome(models.TextChoices):
    ACCEPTED = "accepted", "Accepted"
    MORE_PHOTOS = "more_photos", "More photos asked for"
    ESCALATED = "escalated", "Escalated"


# The outcomes of claims that still wait for a person.
UNDECIDED = ("", Outcome.ESCALATED)


class Claim(models.Model):
    """A reference (the group's name) and its photos (the group's items)."""

    group = models.OneToOneField("projects.Group", models.CASCADE, primary_key=True, related_name="claim")
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="claims", db_index=False)
    # Incremented whenever its photos change, which reopens the claim and routes it again.
    round = models.PositiveIntegerField(default=1)
    # Paths of photos that were sent but could not be read, or that an import has not reached yet.
    unreadable = models.JSONField(default=list)
    route = models.CharField(max_length=10, choices=Route, default=Route.PERSON)
    reason = models.CharField(max_length=30, choices=Reason, default=Reason.UNPROCESSED)
    # The outcome of this round's closing, if any. An escalation carries over to the next round.
    outcome = models.CharField(max_length=20, choices=Outcome, blank=True)
    # The damaged parts, frozen when it was accepted or settled automatically, whatever later models say.
    settled_parts = models.JSONField(null=True)
    routed_by = models.ForeignKey("training.ModelVersion", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # The reference in upper case, copied here by a trigger so that a search needs only an index.
    capitals = models.TextField(db_default="")

    class Meta:
        indexes = [
            models.Index(fields=["project", "group"], include=["capitals"], name="claim_by_project"),
            models.Index(
                fields=["project", "outcome", "group"], include=["capitals"], name="claim_by_outcome"
            ),
            models.Index(
                fields=["project", "outcome", "route", "group"], include=["capitals"], name="claim_by_route"
            ),
        ]

    def __str__(self) -> str:
        return self.group.name

    @property
    def reason_shown(self) -> str:
        """The reason for pages. A held-out claim is reviewed blind, so the model's finding is hidden."""
        if self.group.held_out and self.reason in _REVEALING_REASONS:
            return "It is in the random audit, which hides what the model found."
        return self.get_reason_display()


class ClaimCount(models.Model):
    """Counts of claims by route, outcome and reason. Only triggers on the claims table write here.

    Sum the rows of one combination to get its count. Overlapping transactions each add a row rather than wait
    for a shared one. A combination's last row is deleted with its last claim.
    """

    project = models.ForeignKey("projects.Project", models.DO_NOTHING, db_constraint=False, related_name="+")
    route = models.CharField(max_length=10)
    outcome = models.CharField(max_length=20, blank=True)
    reason = models.CharField(max_length=30)
    count = models.BigIntegerField()


class Closing(models.Model):
    """A person's outcome for a claim. Changing it adds a row, and undoing it marks the row."""

    claim = models.ForeignKey(Claim, models.CASCADE, related_name="closings")
    round = models.PositiveIntegerField()
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)
    outcome = models.CharField(max_length=20, choices=Outcome)
    note = models.TextField(blank=True)
    parts = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)
    undone_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    undone_at = models.DateTimeField(null=True)


class Dismissal(models.Model):
    """Records that a person let a claim go on without an unreadable file. It holds for that round only."""

    claim = models.ForeignKey(Claim, models.CASCADE, related_name="dismissals")
    round = models.PositiveIntegerField()
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)
    path = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)


class Assessment(models.Model):
    """The evaluation of one model version, from which the threshold for automatic routing is derived."""

    version = models.OneToOneField("training.ModelVersion", models.CASCADE, related_name="assessment")
    # The paper's figures on the photos that were held out and labelled when it was trained.
    figures = models.JSONField()
    # For each claim, [its uncertainty, whether its predicted damaged parts were wrong]. Training claims are
    # predicted out of fold; held-out claims are as of the last scoring.
    training_results = models.JSONField(db_column="training_trials")
    held_out_results = models.JSONField(db_column="held_out_trials")


class OnnxFile(models.Model):
    """The insurer's own part segmenter."""

    project = models.OneToOneField("projects.Project", models.CASCADE, related_name="onnx_file")
    name = models.CharField(max_length=255)
    stored_as = models.CharField(max_length=200)
    # Each channel's class value, fixed at its first training: the project's classes may change later.
    channels = models.JSONField(null=True)
