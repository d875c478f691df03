from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("watching", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="seen",
            name="undone",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
