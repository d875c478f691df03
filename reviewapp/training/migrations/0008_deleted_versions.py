from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("training", "0007_due_after")]

    operations = [
        migrations.AddField("modelversion", "prunable", models.BooleanField(db_default=False, default=False)),
        migrations.AddField("modelversion", "deleted_at", models.DateTimeField(null=True)),
        migrations.AddIndex(
            "modelversion",
            models.Index(
                fields=["deleted_at"],
                condition=models.Q(deleted_at__isnull=False) & ~models.Q(folder=""),
                name="version_files_left",
            ),
        ),
    ]
