"""A claim's reason follows each decision. Those from before may still speak of masks that people replaced."""

from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef

OF_THE_MODEL = [
    "unexpected_region",
    "no_damage_found",
    "damage_on_background",
    "doubtful_damage",
    "automation_off",
    "audit",
]


def follow_people(apps: Any, schema_editor: Any) -> None:
    claims = apps.get_model("claims", "Claim").objects.filter(route="person")
    photos = apps.get_model("projects", "Item").objects.filter(group=OuterRef("pk"))
    outdated = claims.filter(reason__in=[*OF_THE_MODEL, "unusable_photo"])
    unusable = Exists(photos.filter(label="unusable"))
    outdated.filter(unusable).update(reason="unusable_photo")
    outdated.filter(~unusable, Exists(photos.exclude(label=""))).update(reason="in_review")


class Migration(migrations.Migration):
    dependencies = [("claims", "0006_undo_and_dismiss"), ("projects", "0003_list_indexes")]

    operations = [migrations.RunPython(follow_people, migrations.RunPython.noop)]
