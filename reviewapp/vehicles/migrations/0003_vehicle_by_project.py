from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("vehicles", "0002_indexes")]

    operations = [
        migrations.AddIndex("vehicle", models.Index(fields=["project", "id"], name="vehicle_by_project"))
    ]
