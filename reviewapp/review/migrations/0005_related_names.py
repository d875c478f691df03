"""Relations take the names of their models. Tables and columns stay as they are."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0005_layers"),
        ("review", "0004_prediction_defaults"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="labelscore",
                    name="item",
                    field=models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="label_scores",
                        to="projects.item",
                    ),
                ),
                migrations.AlterField(
                    model_name="labelscore",
                    name="project",
                    field=models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="label_scores",
                        to="projects.project",
                    ),
                ),
                migrations.AlterField(
                    model_name="secondreview",
                    name="item",
                    field=models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="second_reviews",
                        to="projects.item",
                    ),
                ),
                migrations.AlterField(
                    model_name="secondreview",
                    name="project",
                    field=models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="second_reviews",
                        to="projects.project",
                    ),
                ),
            ],
        ),
    ]
