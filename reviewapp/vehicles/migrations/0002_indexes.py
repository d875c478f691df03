from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("vehicles", "0001_initial")]

    operations = [
        migrations.AddIndex(
            "verification", models.Index(fields=["vehicle", "item"], name="verification_by_vehicle")
        ),
        migrations.AddIndex(
            "verification",
            models.Index(
                fields=["project", "item"], condition=models.Q(imported=False), name="verification_sent"
            ),
        ),
        migrations.AddIndex(
            "capturelink", models.Index(fields=["project", "expires_at"], name="link_by_expiry")
        ),
    ]
