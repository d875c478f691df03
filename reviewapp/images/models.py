from django.db import models


class Image(models.Model):
    """An original file, stored once per project and never changed."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="images", db_index=False)
    sha256 = models.CharField(max_length=64)
    extension = models.CharField(max_length=10)
    # Of the upright image, as is every coordinate.
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    # Taken from the first group that showed this image, and never changed.
    held_out = models.BooleanField()
    # It has crashed workers, so no model is run on it.
    set_aside = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint("project", "sha256", name="one_image_a_hash")]
        indexes = [
            models.Index(fields=["project"], condition=models.Q(set_aside=True), name="images_set_aside")
        ]
