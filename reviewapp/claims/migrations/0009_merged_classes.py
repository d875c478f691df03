import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("claims", "0008_result_names")]

    operations = [
        migrations.AddField(
            model_name="category",
            name="colour",
            field=models.CharField(blank=True, db_default="", default="", max_length=7),
        ),
        migrations.AddField(
            model_name="category",
            name="became",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="predecessors",
                to="claims.category",
            ),
        ),
        migrations.AddField(
            model_name="category", name="change_number", field=models.PositiveIntegerField(null=True)
        ),
    ]
