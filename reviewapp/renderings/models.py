from django.db import models


class AuditFrame(models.Model):
    """The held-out renderings by which one version is judged, stratified by that version's scores."""

    version = models.OneToOneField("training.ModelVersion", models.CASCADE, related_name="audit_frame")
    # For each stratum: its size, and [item id, revision] of its held-out renderings in random order.
    strata = models.JSONField()

    def __str__(self) -> str:
        return f"audit of {self.version}"
