from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("training", "0006_unchecked")]

    operations = [
        migrations.AddField("job", "due_after", models.BigIntegerField(null=True)),
        migrations.AddIndex(
            "job",
            models.Index(
                fields=["project", "due_after"],
                condition=models.Q(due_after__isnull=False),
                name="job_by_due",
            ),
        ),
    ]
