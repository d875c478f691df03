from django.db import models
from django.db.models import Q

from ml.vehicles.reasons import APPROVED, REJECTED, RETAKE

# What people decide. An imported photo that the project trusts without a verdict is on file.
VERDICTS = (APPROVED, RETAKE, REJECTED)
ON_FILE = "on_file"
TRUSTED = (APPROVED, ON_FILE)
SCOPE = "Vehicles"
MAX_NAME = 200
MAX_PLATE = 30


class Vehicle(models.Model):
    """All but the external id is what its registrations add up to."""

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
    """What one import or one approval said about a vehicle. An empty field says nothing."""

    vehicle = models.ForeignKey(Vehicle, models.CASCADE, related_name="registrations")
    # The photo whose approval this is, so that it goes when that is taken back. None for an import.
    approved = models.ForeignKey("projects.Item", models.DO_NOTHING, null=True, related_name="+")
    # Also None once that photo is erased, and then this tells it from an import.
    approval_erased = models.BooleanField(default=False, db_default=False)
    driver = models.CharField(max_length=MAX_NAME, blank=True)
    plate = models.CharField(max_length=MAX_PLATE, blank=True)
    make_model = models.CharField(max_length=MAX_NAME, blank=True)
    reference = models.ForeignKey("projects.Item", models.DO_NOTHING, null=True, related_name="+")

    def __str__(self) -> str:
        return f"of {self.vehicle_id}"


class Inspection(models.Model):
    """What searches and screens need of a processed image. The whole inspection is a file in storage."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="+", db_index=False)
    image = models.OneToOneField("images.Image", models.DO_NOTHING, related_name="inspection")
    recipe = models.TextField()
    box = models.JSONField(null=True)
    facing = models.CharField(max_length=20, blank=True)
    plate = models.TextField(blank=True)
    plate_jpeg = models.BinaryField()
    # float16 unit vectors, for copies and for look-alikes.
    fingerprint = models.BinaryField()
    look = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["project", "id"], name="inspection_by_project")]

    def __str__(self) -> str:
        return f"of {self.image_id}"


class Verification(models.Model):
    item = models.OneToOneField("projects.Item", models.DO_NOTHING, primary_key=True)
    project = models.ForeignKey(
        "projects.Project", models.CASCADE, related_name="verifications", db_index=False
    )
    vehicle = models.ForeignKey(Vehicle, models.DO_NOTHING, null=True, related_name="verifications")
    driver = models.CharField(max_length=MAX_NAME, blank=True)
    declared = models.CharField(max_length=MAX_PLATE, blank=True)
    # The one it brought, or else the vehicle's at the time of the checks.
    reference = models.ForeignKey("images.Image", models.DO_NOTHING, null=True, related_name="+")
    # The sender's own name for the request, and a digest of what it held.
    key = models.CharField(max_length=MAX_NAME, blank=True)
    digest = models.CharField(max_length=64, blank=True)
    imported = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    # What the checks found. Written once.
    checked_at = models.DateTimeField(null=True)
    version = models.ForeignKey("training.ModelVersion", models.DO_NOTHING, null=True, related_name="+")
    checks = models.JSONField(default=dict)
    # What the project's history said: the record that the checks were given, and the photos behind it.
    history = models.JSONField(default=dict)
    plate = models.TextField(blank=True)
    plate_key = models.TextField(blank=True)
    similarity = models.FloatField(null=True)
    codes = models.JSONField(default=list)
    # The checks' verdict, and the one that was given: in shadow mode, for instance, they differ.
    advice = models.CharField(max_length=10, blank=True)
    answer = models.CharField(max_length=10, blank=True)
    # How many verifications this one stands for among those sent to people; 0 if it was not sent.
    weight = models.FloatField(default=0)
    # Whether it was checked in shadow mode.
    shadow = models.BooleanField(default=False, db_default=False)

    # A person's verdict if there is one, else the answer; and its place in the feed of changes.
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
        """Whether pages must keep to themselves what the checks said."""
        return self.is_audited and not self.item.label


class Feed(models.Model):
    """The last number given to a change. Its row lock makes changes commit in the order of their numbers."""

    project = models.OneToOneField("projects.Project", models.CASCADE, primary_key=True, related_name="+")
    last = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.last)


class CaptureLink(models.Model):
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

    def __str__(self) -> str:
        return f"for {self.vehicle_id}"


class Assessment(models.Model):
    """What held-out verdicts say about a version."""

    version = models.OneToOneField(
        "training.ModelVersion", models.CASCADE, primary_key=True, related_name="+"
    )
    figures = models.JSONField()
    # The same of the version that was active when this one was trained, and of this one on that day.
    contest = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"of {self.version_id}"
