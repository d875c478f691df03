from django.db import migrations, models

# An import could go on writing to the folder of a project that had been deleted.
EARLIER_DELETIONS = """
INSERT INTO projects_deletedproject (id)
SELECT generate_series(1, pg_sequence_last_value(pg_get_serial_sequence('projects_project', 'id')::regclass))
EXCEPT SELECT id FROM projects_project
"""


class Migration(migrations.Migration):
    dependencies = [("projects", "0003_list_indexes")]

    operations = [
        migrations.CreateModel(
            name="DeletedProject",
            fields=[("id", models.BigIntegerField(primary_key=True, serialize=False))],
        ),
        migrations.RunSQL(EARLIER_DELETIONS, migrations.RunSQL.noop),
    ]
