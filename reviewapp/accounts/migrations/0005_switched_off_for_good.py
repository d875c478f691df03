from typing import Any

from django.db import migrations, models


def end_access(apps: Any, schema_editor: Any) -> None:
    """Switching these people on again would otherwise revive all that they had."""
    apps.get_model("accounts", "Token").objects.filter(user__is_active=False).delete()
    apps.get_model("accounts", "Invitation").objects.filter(user__is_active=False).delete()
    apps.get_model("accounts", "User").objects.filter(is_active=False).update(times_switched_off=1)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0004_receipt")]

    operations = [
        migrations.AddField(
            model_name="user",
            name="times_switched_off",
            field=models.PositiveIntegerField(default=0, db_default=0),
        ),
        migrations.RunPython(end_access, migrations.RunPython.noop),
    ]
