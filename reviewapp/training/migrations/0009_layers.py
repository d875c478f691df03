"""Models take new names and places. Their tables and columns stay as they are."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_switched_off_for_good"),
        ("claims", "0007_reasons_follow_people"),
        ("erasure", "0001_initial"),
        ("images", "0003_screening"),
        ("imports", "0003_offset"),
        ("journal", "0003_more_deeds"),
        ("projects", "0004_deleted_project"),
        ("renderings", "0004_cohorts"),
        ("review", "0002_append_only"),
        ("teams", "0002_past_work_and_replaced_images"),
        ("training", "0008_deleted_versions"),
        ("vehicles", "0005_shadow_and_corrections"),
        ("watching", "0001_initial"),
        ("webhooks", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveField(
                    model_name="pendingscoring",
                    name="job",
                ),
                migrations.RemoveField(
                    model_name="pairing",
                    name="item",
                ),
                migrations.RemoveField(
                    model_name="pairing",
                    name="project",
                ),
                migrations.RemoveField(
                    model_name="pendingscoring",
                    name="scope",
                ),
                migrations.RemoveField(
                    model_name="prediction",
                    name="item",
                ),
                migrations.RemoveField(
                    model_name="prediction",
                    name="project",
                ),
                migrations.RemoveField(
                    model_name="prediction",
                    name="scope",
                ),
                migrations.RemoveField(
                    model_name="prediction",
                    name="version",
                ),
                migrations.RemoveField(
                    model_name="scored",
                    name="scope",
                ),
                migrations.RemoveField(
                    model_name="scored",
                    name="version",
                ),
                migrations.DeleteModel(
                    name="Job",
                ),
                migrations.DeleteModel(
                    name="Pairing",
                ),
                migrations.DeleteModel(
                    name="PendingScoring",
                ),
                migrations.DeleteModel(
                    name="Prediction",
                ),
                migrations.DeleteModel(
                    name="Scored",
                ),
            ],
        ),
    ]
