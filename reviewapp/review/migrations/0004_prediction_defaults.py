"""Defaults for the fields that a simple workflow has no use for. They apply in Python only."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0003_layers"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="prediction",
                    name="details",
                    field=models.JSONField(default=dict),
                ),
                migrations.AlterField(
                    model_name="prediction",
                    name="heat",
                    field=models.BinaryField(default=bytes),
                ),
                migrations.AlterField(
                    model_name="prediction",
                    name="margin",
                    field=models.FloatField(default=0.0),
                ),
                migrations.AlterField(
                    model_name="prediction",
                    name="signature",
                    field=models.BinaryField(default=bytes),
                ),
                migrations.AlterField(
                    model_name="prediction",
                    name="uncertainty",
                    field=models.FloatField(default=0.0),
                ),
                migrations.AlterField(
                    model_name="prediction",
                    name="unfamiliar",
                    field=models.BooleanField(default=False),
                ),
            ],
        ),
    ]
