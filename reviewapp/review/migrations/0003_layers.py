"""Models take new names and places. Their tables and columns stay as they are."""

import django.contrib.postgres.fields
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
        ("jobs", "0001_initial"),
        ("journal", "0003_more_deeds"),
        ("projects", "0004_deleted_project"),
        ("projects", "0005_layers"),
        ("renderings", "0004_cohorts"),
        ("review", "0002_append_only"),
        ("teams", "0002_past_work_and_replaced_images"),
        ("training", "0008_deleted_versions"),
        ("training", "0009_layers"),
        ("vehicles", "0005_shadow_and_corrections"),
        ("watching", "0001_initial"),
        ("webhooks", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="SecondReviewPolicy",
                    fields=[
                        (
                            "project",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                primary_key=True,
                                related_name="+",
                                serialize=False,
                                to="projects.project",
                            ),
                        ),
                        ("share", models.PositiveSmallIntegerField()),
                    ],
                    options={
                        "db_table": "teams_policy",
                    },
                ),
                migrations.CreateModel(
                    name="Opinion",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("revision", models.PositiveIntegerField()),
                        (
                            "action",
                            models.CharField(
                                choices=[("label", "Label"), ("skip", "Skip"), ("undo", "Undo")],
                                max_length=10,
                            ),
                        ),
                        ("label", models.CharField(blank=True, max_length=30)),
                        ("note", models.TextField(blank=True)),
                        ("content", models.JSONField(null=True)),
                        ("sent", models.TextField(default="{}")),
                        (
                            "source",
                            models.CharField(
                                choices=[
                                    ("acquisition", "Acquisition"),
                                    ("audit", "Audit"),
                                    ("drift", "Drift"),
                                    ("forwarded", "Forwarded"),
                                    ("second_look", "Second Look"),
                                    ("chosen", "Chosen"),
                                    ("imported", "Imported"),
                                ],
                                max_length=20,
                            ),
                        ),
                        ("duration_ms", models.PositiveIntegerField(null=True)),
                        ("key", models.CharField(blank=True, max_length=100)),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        (
                            "item",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="opinions",
                                to="projects.item",
                            ),
                        ),
                        (
                            "reviewer",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                    options={
                        "db_table": "teams_opinion",
                    },
                ),
                migrations.CreateModel(
                    name="PendingScoring",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        (
                            "job",
                            models.ForeignKey(
                                db_constraint=False,
                                db_index=False,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="jobs.job",
                            ),
                        ),
                        (
                            "scope",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="pending_scorings",
                                to="projects.scope",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "training_pendingscoring",
                    },
                ),
                migrations.CreateModel(
                    name="PredictionCount",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("label", models.CharField(max_length=30)),
                        ("count", models.BigIntegerField()),
                        (
                            "scope",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="projects.scope",
                            ),
                        ),
                        (
                            "version",
                            models.ForeignKey(
                                db_constraint=False,
                                db_index=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="training.modelversion",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "training_scored",
                    },
                ),
                migrations.CreateModel(
                    name="Throughput",
                    fields=[
                        (
                            "pk",
                            models.CompositePrimaryKey(
                                "project_id",
                                "day",
                                "reviewer_id",
                                "pace",
                                blank=True,
                                editable=False,
                                primary_key=True,
                                serialize=False,
                            ),
                        ),
                        ("day", models.DateField()),
                        ("pace", models.SmallIntegerField()),
                        ("count", models.IntegerField()),
                        (
                            "project",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="projects.project",
                            ),
                        ),
                        (
                            "reviewer",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                    ],
                    options={
                        "db_table": "teams_work",
                    },
                ),
                migrations.CreateModel(
                    name="LabelScore",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("label", models.CharField(max_length=30)),
                        ("score", models.FloatField(null=True)),
                        ("uncertainty", models.FloatField(null=True)),
                        ("agrees", models.BooleanField()),
                        (
                            "item",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="pairings",
                                to="projects.item",
                            ),
                        ),
                        (
                            "project",
                            models.ForeignKey(
                                db_constraint=False,
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="pairings",
                                to="projects.project",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "training_pairing",
                        "indexes": [
                            models.Index(
                                fields=["project", "label", "score", "item"], name="pairing_by_score"
                            ),
                            models.Index(
                                fields=["project", "label", "uncertainty", "item"], name="pairing_by_doubt"
                            ),
                            models.Index(
                                condition=models.Q(("agrees", False)),
                                fields=["project", "label", "item"],
                                name="pairing_at_odds",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Prediction",
                    fields=[
                        (
                            "item",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                primary_key=True,
                                serialize=False,
                                to="projects.item",
                            ),
                        ),
                        ("revision", models.PositiveIntegerField()),
                        ("label", models.CharField(max_length=30)),
                        ("score", models.FloatField()),
                        ("uncertainty", models.FloatField()),
                        ("margin", models.FloatField()),
                        ("unfamiliar", models.BooleanField()),
                        ("details", models.JSONField()),
                        ("signature", models.BinaryField()),
                        ("heat", models.BinaryField()),
                        (
                            "project",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="projects.project",
                            ),
                        ),
                        (
                            "scope",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="projects.scope",
                            ),
                        ),
                        (
                            "version",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="training.modelversion",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "training_prediction",
                        "indexes": [
                            models.Index(fields=["project", "score", "item"], name="prediction_by_score"),
                            models.Index(fields=["scope", "score", "item"], name="prediction_by_scope"),
                            models.Index(
                                fields=["project", "uncertainty", "item"], name="prediction_by_doubt"
                            ),
                            models.Index(
                                fields=["scope", "label", "score", "item"], name="prediction_by_label"
                            ),
                            models.Index(
                                condition=models.Q(("unfamiliar", True)),
                                fields=["scope", "item"],
                                name="prediction_unfamiliar",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="SecondReview",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("revision", models.PositiveIntegerField()),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("waiting", "Waiting"),
                                    ("disputed", "Disputed"),
                                    ("closed", "Closed"),
                                    ("settled", "Settled"),
                                ],
                                default="waiting",
                                max_length=10,
                            ),
                        ),
                        (
                            "source",
                            models.CharField(
                                choices=[
                                    ("acquisition", "Acquisition"),
                                    ("audit", "Audit"),
                                    ("drift", "Drift"),
                                    ("forwarded", "Forwarded"),
                                    ("second_look", "Second Look"),
                                    ("chosen", "Chosen"),
                                    ("imported", "Imported"),
                                ],
                                max_length=20,
                            ),
                        ),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        ("taken_at", models.DateTimeField(null=True)),
                        ("expires_at", models.DateTimeField(null=True)),
                        (
                            "shown_to",
                            django.contrib.postgres.fields.ArrayField(
                                base_field=models.BigIntegerField(), default=list, size=None
                            ),
                        ),
                        (
                            "barred",
                            django.contrib.postgres.fields.ArrayField(
                                base_field=models.BigIntegerField(), default=list, size=None
                            ),
                        ),
                        ("compared_at", models.DateTimeField(null=True)),
                        ("agrees", models.BooleanField(null=True)),
                        (
                            "labels",
                            django.contrib.postgres.fields.ArrayField(
                                base_field=models.CharField(max_length=30), default=list, size=None
                            ),
                        ),
                        (
                            "author",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "checker",
                            models.ForeignKey(
                                db_index=False,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "first",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="review.decision",
                            ),
                        ),
                        (
                            "holder",
                            models.ForeignKey(
                                db_index=False,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "item",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="draws",
                                to="projects.item",
                            ),
                        ),
                        (
                            "project",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="draws",
                                to="projects.project",
                            ),
                        ),
                        (
                            "scope",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="projects.scope",
                            ),
                        ),
                        (
                            "second",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="+",
                                to="review.opinion",
                            ),
                        ),
                    ],
                    options={
                        "db_table": "teams_draw",
                        "indexes": [
                            models.Index(
                                condition=models.Q(("state", "waiting")),
                                fields=["scope", "author", "id"],
                                name="draw_order",
                            ),
                            models.Index(
                                condition=models.Q(("holder__isnull", False)),
                                fields=["holder"],
                                name="draw_by_holder",
                            ),
                            models.Index(
                                condition=models.Q(("state", "disputed")),
                                fields=["project", "id"],
                                name="draw_disputed",
                            ),
                            models.Index(fields=["project", "compared_at"], name="draw_by_time"),
                        ],
                        "constraints": [
                            models.UniqueConstraint(
                                models.F("item"), models.F("revision"), name="one_draw_a_revision"
                            )
                        ],
                    },
                ),
            ],
        ),
    ]
