from django.db import models


class Image(models.Model):
    """An original file, stored once per project and never changed."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="images", db_index=False)
    sha256 = models.CharField(max_length=64)
    extension = models.CharField(max_length=10)
    # Of the upright image, as is every coordinate.
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    # The side of the first group that showed this image.
    held_out = models.BooleanField()

    class Meta:
        constraints = [models.UniqueConstraint("project", "sha256", name="one_image_a_hash")]

    def __str__(self) -> str:
        return self.sha256
