"""Models take new names and places. Their tables and columns stay as they are."""

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_switched_off_for_good"),
        ("claims", "0007_reasons_follow_people"),
        ("erasure", "0001_initial"),
        ("images", "0003_screening"),
        ("imports", "0003_offset"),
        ("journal", "0003_more_deeds"),
        ("projects", "0004_deleted_project"),
        ("projects", "0005_layers"),
        ("renderings", "0004_cohorts"),
        ("review", "0002_append_only"),
        ("teams", "0002_past_work_and_replaced_images"),
        ("training", "0008_deleted_versions"),
        ("vehicles", "0005_shadow_and_corrections"),
        ("watching", "0001_initial"),
        ("webhooks", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Job",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("kind", models.CharField(db_index=True, max_length=20)),
                        ("subject", models.CharField(blank=True, max_length=100)),
                        ("arguments", models.JSONField(default=dict)),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("queued", "Waiting"),
                                    ("running", "Running"),
                                    ("done", "Done"),
                                    ("failed", "Failed"),
                                    ("cancelled", "Cancelled"),
                                ],
                                default="queued",
                                max_length=10,
                            ),
                        ),
                        ("stage", models.TextField(blank=True)),
                        ("done", models.BigIntegerField(default=0)),
                        ("total", models.BigIntegerField(default=0)),
                        ("result", models.JSONField(default=dict)),
                        ("error", models.TextField(blank=True)),
                        ("token", models.UUIDField(null=True)),
                        ("crash_count", models.PositiveIntegerField(db_column="deaths", default=0)),
                        ("quarantine", models.JSONField(db_column="screening", db_default={}, default=dict)),
                        ("due_after", models.BigIntegerField(null=True)),
                        ("heartbeat_at", models.DateTimeField(null=True)),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        ("started_at", models.DateTimeField(null=True)),
                        ("finished_at", models.DateTimeField(null=True)),
                        (
                            "project",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="jobs",
                                to="projects.project",
                            ),
                        ),
                        (
                            "requested_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                    options={
                        "db_table": "training_job",
                        "indexes": [
                            models.Index(
                                condition=models.Q(("state__in", ["queued", "running"])),
                                fields=["state"],
                                name="open_jobs",
                            ),
                            models.Index(fields=["project", "finished_at"], name="job_by_end"),
                            models.Index(fields=["project", "kind", "subject"], name="job_by_subject"),
                            models.Index(
                                condition=models.Q(("due_after__isnull", False)),
                                fields=["project", "due_after"],
                                name="job_by_due",
                            ),
                        ],
                    },
                ),
            ],
        ),
    ]
