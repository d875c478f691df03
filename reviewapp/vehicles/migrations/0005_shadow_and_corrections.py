from typing import Any

from django.db import migrations, models
from django.db.models import Q

from ml.vehicles.plates import text


def fill(apps: Any, schema_editor: Any) -> None:
    verifications = apps.get_model("vehicles", "Verification").objects
    verifications.filter(codes__contains=["shadow_mode"]).update(shadow=True)
    corrected = verifications.filter(item__decision__content__has_key="plate").exclude(
        item__decision__content__plate=""
    )
    for pk, ruling in list(corrected.values_list("pk", "item__decision__content")):
        typed = ruling["plate"]
        verifications.filter(pk=pk).update(corrected_plate=typed, corrected_key=text.key(typed))


class Migration(migrations.Migration):
    dependencies = [
        ("vehicles", "0004_approval_erased"),
        ("review", "0001_initial"),
        ("projects", "0002_initial"),
    ]

    operations = [
        migrations.AddField("verification", "shadow", models.BooleanField(default=False, db_default=False)),
        migrations.AddField(
            "verification", "corrected_plate", models.CharField(max_length=30, blank=True, db_default="")
        ),
        migrations.AddField("verification", "corrected_key", models.TextField(blank=True, db_default="")),
        migrations.AddIndex(
            "verification",
            models.Index(
                fields=["project", "corrected_key"],
                condition=~Q(corrected_key=""),
                name="verification_by_correction",
            ),
        ),
        migrations.RemoveIndex("capturelink", "link_by_expiry"),
        migrations.AddIndex(
            "capturelink",
            models.Index(
                fields=["project", "expires_at"], condition=Q(last=None), name="unused_link_by_expiry"
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
