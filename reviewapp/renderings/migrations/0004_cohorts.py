from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("renderings", "0003_hand_found")]

    operations = [
        migrations.AddField("auditframe", "doubted_above", models.FloatField(null=True)),
        migrations.AddField("auditframe", "replaced", models.JSONField(default=list)),
    ]
