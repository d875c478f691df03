import datetime

from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
        ("projects", "0007_undone_revision"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="job",
            name="open_jobs",
        ),
        migrations.AddField(
            model_name="job",
            name="behind",
            field=models.CharField(blank=True, db_default="", max_length=20),
        ),
        migrations.AddField(
            model_name="job",
            name="priority",
            field=models.PositiveSmallIntegerField(db_default=2),
        ),
        migrations.AddField(
            model_name="job",
            name="worked",
            field=models.DurationField(db_default=datetime.timedelta(0)),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("state__in", ["queued", "running"])),
                fields=["state", "project", "kind", "priority", "worked", "id"],
                name="open_jobs_in_order",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("started_at__isnull", False)),
                fields=["project", "kind", "started_at"],
                name="job_by_start",
            ),
        ),
    ]
