from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("training", "0010_undoing_imports"),
    ]

    operations = [
        migrations.CreateModel(
            name="WorkerDevice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("host", models.TextField()),
                ("pid", models.PositiveIntegerField()),
                ("name", models.TextField()),
                ("problem", models.TextField(blank=True)),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(models.F("host"), models.F("pid"), name="one_device_a_worker")
                ],
            },
        ),
    ]
