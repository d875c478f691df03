"""Models take new names and places. Their tables and columns stay as they are."""

import django.db.models.deletion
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
                migrations.AlterField(
                    model_name="item",
                    name="side",
                    field=models.CharField(
                        choices=[("training", "Training"), ("held_out", "Held Out"), ("neither", "Neither")],
                        db_column="side",
                        max_length=10,
                    ),
                ),
                migrations.RenameField(
                    model_name="item",
                    old_name="side",
                    new_name="split",
                ),
                migrations.CreateModel(
                    name="LabelCount",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("label", models.CharField(blank=True, max_length=30)),
                        ("count", models.BigIntegerField()),
                        (
                            "scope",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="label_counts",
                                to="projects.scope",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "projects_tally",
                    },
                ),
                migrations.DeleteModel(
                    name="Tally",
                ),
                migrations.AddConstraint(
                    model_name="labelcount",
                    constraint=models.UniqueConstraint(
                        models.F("scope"), models.F("label"), name="one_tally_a_label"
                    ),
                ),
            ],
        ),
    ]
