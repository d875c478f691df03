import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0002_initial"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="group",
            index=models.Index(
                models.F("project"),
                models.F("family"),
                django.db.models.functions.text.MD5("name"),
                condition=models.Q(("details", {}), _negated=True),
                name="group_by_lot",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("label", ""), _negated=True),
                fields=["scope", "label", "path"],
                name="item_by_scope_label",
            ),
        ),
    ]
