from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("training", "0011_worker_device")]

    operations = [migrations.AddField("modelversion", "started_from", models.PositiveIntegerField(null=True))]
