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
                    name="AuditEntry",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("at", models.DateTimeField(auto_now_add=True)),
                        (
                            "action",
                            models.CharField(
                                choices=[
                                    ("sign_in", "Sign-in"),
                                    ("failed_sign_in", "Failed sign-in"),
                                    ("role", "Role change"),
                                    ("export", "Export"),
                                    ("deletion", "Deletion"),
                                    ("retention", "Retention period"),
                                    ("webhook", "Webhook"),
                                    ("activation", "Model activation"),
                                    ("version", "Model version"),
                                    ("cancellation", "Cancelled job"),
                                    ("token", "API token"),
                                    ("password", "Password"),
                                    ("project", "New project"),
                                    ("settings", "Settings"),
                                    ("watch", "Watched folder"),
                                    ("classes", "Classes"),
                                    ("restore", "Restore"),
                                ],
                                db_column="deed",
                                max_length=20,
                            ),
                        ),
                        ("slug", models.CharField(blank=True, max_length=60)),
                        ("detail", models.TextField()),
                        (
                            "by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "project",
                            models.ForeignKey(
                                db_index=False,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="projects.project",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "journal_entry",
                    },
                ),
                migrations.DeleteModel(
                    name="Entry",
                ),
                migrations.AddIndex(
                    model_name="auditentry",
                    index=models.Index(fields=["project", "id"], name="entry_by_project"),
                ),
                migrations.AddIndex(
                    model_name="auditentry",
                    index=models.Index(fields=["action", "id"], name="entry_by_deed"),
                ),
            ],
        ),
    ]
