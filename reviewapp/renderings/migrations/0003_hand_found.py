from django.conf import settings
from django.db import migrations, models

# A finding whose image was last labelled as anything but defective has been retracted.
END_RETRACTED = """
DELETE FROM renderings_finding f WHERE 'defective' <> (
    SELECT label FROM review_decision d
    WHERE d.item_id = f.item_id AND d.revision = f.revision AND action <> 'skip' ORDER BY id DESC LIMIT 1
)"""

NOTE_UNSORTED = """
INSERT INTO renderings_handfound (item_id, scope_id)
SELECT i.id, i.scope_id FROM projects_item i JOIN projects_project p ON p.id = i.project_id
WHERE p.kind = 'renderings' AND i.label = 'defective'
  AND NOT EXISTS (SELECT FROM renderings_forwarded WHERE item_id = i.id AND revision = i.revision)
  AND NOT EXISTS (SELECT FROM renderings_finding WHERE item_id = i.id AND revision = i.revision)"""


class Migration(migrations.Migration):
    dependencies = [
        ("renderings", "0002_counted_ahead"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            "HandFound",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        "projects.item", models.DO_NOTHING, db_constraint=False, related_name="+"
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        "projects.scope", models.CASCADE, db_constraint=False, related_name="+"
                    ),
                ),
            ],
        ),
        migrations.AddField("fault", "changed_at", models.DateTimeField(null=True)),
        migrations.AddField(
            "fault",
            "changed_by",
            models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"),
        ),
        migrations.RunSQL([END_RETRACTED, NOTE_UNSORTED], migrations.RunSQL.noop),
    ]
