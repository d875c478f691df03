from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0009_layers"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="undone_imports",
            field=models.JSONField(db_default=[], default=list),
        ),
    ]
