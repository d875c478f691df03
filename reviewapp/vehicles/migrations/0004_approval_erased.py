from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("vehicles", "0003_vehicle_by_project")]

    operations = [
        migrations.AddField(
            "registration", "approval_erased", models.BooleanField(default=False, db_default=False)
        )
    ]
