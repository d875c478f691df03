import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("images", "0003_screening"),
        ("imports", "0004_undoing_imports"),
        ("projects", "0005_layers"),
    ]

    operations = [
        migrations.AddField(
            model_name="revision",
            name="origin",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="imports.import",
            ),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)), fields=["origin"], name="revision_by_origin"
            ),
        ),
    ]
