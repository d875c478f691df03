"""Two fields take new names. Their columns stay as they are."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("claims", "0007_reasons_follow_people"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="assessment",
                    name="held_out_trials",
                    field=models.JSONField(db_column="held_out_trials"),
                ),
                migrations.RenameField(
                    model_name="assessment",
                    old_name="held_out_trials",
                    new_name="held_out_results",
                ),
                migrations.AlterField(
                    model_name="assessment",
                    name="training_trials",
                    field=models.JSONField(db_column="training_trials"),
                ),
                migrations.RenameField(
                    model_name="assessment",
                    old_name="training_trials",
                    new_name="training_results",
                ),
            ],
        ),
    ]
