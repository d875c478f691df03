"""The vehicles workflow's tables.

A driver sends a photo, which becomes an item and a `Verification`. The checks compare it with the vehicle's
reference photo and plate, and approve it, ask for a retake or flag it for a moderator. In shadow mode the
checks run, but people decide every photo.
"""

from django.db import models
from django.db.models import Q

from ml.vehicles.reasons import APPROVED, REJECTED, RETAKE

# The verdicts that people can give. An imported photo that is trusted without one is labelled ON_FILE.
VERDICTS = (APPROVED, RETAKE, REJECTED)
ON_FILE = "on_file"
TRUSTED = (APPROVED, ON_FILE)
SCOPE = "Vehicles"
MAX_NAME = 200
MAX_PLATE = 30


class Vehicle(models.Model):
    """A vehicle on file. Its fields, other than `external_id`, are recomputed from its registrations."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="vehicles", db_index=False)
    external_id = models.CharField(max_length=MAX_NAME)
    driver = models.CharField(max_length=MAX_NAME, blank=True)
    plate = models.CharField(max_length=MAX_PLATE, blank=True)
    plate_key = models.TextField(blank=True)
    make_model = models.CharField(max_length=MAX_NAME, blank=True)
    reference = models.ForeignKey("projects.Item", models.DO_NOTHING, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("project", "external_id", name="one_vehicle_an_id")]
        indexes = [
            models.Index(fields=["project", "id"], name="vehicle_by_project"),
            models.Index(fields=["project", "plate_key"], name="vehicle_by_plate"),
            models.Index(fields=["project", "driver"], name="vehicle_by_driver"),
        ]

    def __str__(self) -> str:
        return self.external_id


class Registration(models.Model):
    """What one import or approval put on file for a vehicle. Later rows win; empty fields are ignored."""

    vehicle = models.ForeignKey(Vehicle, models.CASCADE, related_name="registrations")
    # The approved photo, so that undoing the approval deletes this row. Null for an import.
    approved = models.ForeignKey("projects.Item", models.DO_NOTHING, null=True, related_name="+")
    # Erasing that photo also sets `approved` to null. This flag then tells the row from an import.
    approval_erased = models.BooleanField(default=False, db_default=False)
    driver = models.CharField(max_length=MAX_NAME, blank=True)
    plate = models.CharField(max_length=MAX_PLATE, blank=True)
    make_model = models.CharField(max_length=MAX_NAME, blank=True)
    reference = models.ForeignKey("projects.Item", models.DO_NOTHING, null=True, related_name="+")


class Inspection(models.Model):
    """What searches and screens need of the networks' output for an image. The rest is a stored file."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    image = models.OneToOneField("images.Image", models.DO_NOTHING, related_name="inspection")
    # Names the networks and settings that made it. An image is inspected again when they change.
    recipe = models.TextField()
    box = models.JSONField(null=True)
    facing = models.CharField(max_length=20, blank=True)
    plate = models.TextField(blank=True)
    plate_jpeg = models.BinaryField()
    # float16 unit vectors: one finds copies of the photo, and the other finds similar cars.
    fingerprint = models.BinaryField()
    look = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="inspection_by_project")]


class Verification(models.Model):
    """A request to verify one photo, with the results of the checks and the verdict."""

    item = models.OneToOneField("projects.Item", models.DO_NOTHING, primary_key=True)
    project = models.ForeignKey(
        "projects.Project", models.CASCADE, related_name="verifications", db_index=False
    )
    vehicle = models.ForeignKey(Vehicle, models.DO_NOTHING, null=True, related_name="verifications")
    driver = models.CharField(max_length=MAX_NAME, blank=True)
    declared = models.CharField(max_length=MAX_PLATE, blank=True)
    # The reference photo sent with the request, or else the vehicle's at the time of the checks.
    reference = models.ForeignKey("images.Image", models.DO_NOTHING, null=True, related_name="+")
    # The sender's idempotency key, and a hash of the request's content.
    key = models.CharField(max_length=MAX_NAME, blank=True)
    digest = models.CharField(max_length=64, blank=True)
    imported = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    # What the checks found. Written once.
    checked_at = models.DateTimeField(null=True)
    version = models.ForeignKey("training.ModelVersion", models.DO_NOTHING, null=True, related_name="+")
    checks = models.JSONField(default=dict)
    # What earlier photos showed: the `record` given to the checks, and the photos and drivers behind it.
    history = models.JSONField(default=dict)
    plate = models.TextField(blank=True)
    plate_key = models.TextField(blank=True)
    similarity = models.FloatField(null=True)
    codes = models.JSONField(default=list)
    # The checks' verdict, and the one returned to the sender. They differ in shadow mode, for instance.
    advice = models.CharField(max_length=10, blank=True)
    answer = models.CharField(max_length=10, blank=True)
    # Sampling weight: 1 if flagged, 1 / audit share for a spot check, 0 if it was not sent to people.
    weight = models.FloatField(default=0)
    # Whether it was checked in shadow mode.
    shadow = models.BooleanField(default=False, db_default=False)

    # A person's verdict if there is one, or else `answer`. `change` is its position in the changes feed.
    verdict = models.CharField(max_length=10, blank=True)
    change = models.BigIntegerField(null=True)
    # The plate that was typed with that person's verdict.
    corrected_plate = models.CharField(max_length=MAX_PLATE, blank=True, db_default="")
    corrected_key = models.TextField(blank=True, db_default="")

    class Meta:
        constraints = [
            models.UniqueConstraint("project", "key", condition=~Q(key=""), name="one_verification_a_key")
        ]
        indexes = [
            models.Index(fields=["project", "item"], name="verification_by_project"),
            models.Index(fields=["project", "item"], condition=Q(imported=False), name="verification_sent"),
            models.Index(fields=["vehicle", "item"], name="verification_by_vehicle"),
            models.Index(fields=["project", "change"], name="verification_by_change"),
            models.Index(fields=["project", "driver", "item"], name="verification_by_driver"),
            models.Index(fields=["project", "plate_key"], name="verification_by_plate"),
            models.Index(
                fields=["project", "corrected_key"],
                condition=~Q(corrected_key=""),
                name="verification_by_correction",
            ),
            models.Index(fields=["project", "verdict", "item"], name="verification_by_verdict"),
            models.Index(fields=["imported", "item"], condition=Q(checked_at=None), name="unchecked"),
        ]

    def __str__(self) -> str:
        return f"Verification {self.pk}"

    @property
    def is_audited(self) -> bool:
        """Whether a person's verdict on it measures the checks: in shadow mode, or as a spot check."""
        return self.shadow or (self.weight > 0 and self.answer in (APPROVED, RETAKE))

    @property
    def is_blind(self) -> bool:
        """Whether pages must hide the checks' results, because a person has yet to audit this photo."""
        return self.is_audited and not self.item.label


class Feed(models.Model):
    """The counter behind `Verification.change`. Its row lock makes changes commit in numerical order."""

    project = models.OneToOneField("projects.Project", models.CASCADE, primary_key=True, related_name="+")
    last = models.BigIntegerField(default=0)


class CaptureLink(models.Model):
    """A secret URL at which a driver sends a photo. `digest` hashes the secret; `last` is the last photo."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="capture_links")
    digest = models.CharField(max_length=64, unique=True)
    vehicle = models.ForeignKey(Vehicle, models.CASCADE, related_name="+")
    driver = models.CharField(max_length=MAX_NAME, blank=True)
    declared = models.CharField(max_length=MAX_PLATE, blank=True)
    language = models.CharField(max_length=20, blank=True)
    expires_at = models.DateTimeField()
    last = models.ForeignKey(Verification, models.CASCADE, null=True, related_name="+")

    class Meta:
        indexes = [
            models.Index(
                fields=["project", "expires_at"], condition=Q(last=None), name="unused_link_by_expiry"
            )
        ]


class Assessment(models.Model):
    """One model version's rates, measured against people's verdicts on held-out photos."""

    version = models.OneToOneField(
        "training.ModelVersion", models.CASCADE, primary_key=True, related_name="+"
    )
    figures = models.JSONField()
    # The figures of this version and of the then active one, both as of the day that this one was trained.
    contest = models.JSONField(null=True)
