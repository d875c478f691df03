from typing import Any

from django.conf import settings
from django.db import migrations

COUNT_PAST_WORK = """
    INSERT INTO teams_work (project_id, day, reviewer_id, pace, count)
    SELECT project_id, (created_at AT TIME ZONE %s)::date, reviewer_id,
           CASE WHEN duration_ms IS NULL THEN -1 ELSE floor(ln(greatest(duration_ms, 1)::float8) / ln(1.1::float8)) END,
           count(*)
    FROM review_decision WHERE action = 'label' AND reviewer_id IS NOT NULL GROUP BY 1, 2, 3, 4"""


def count_past_work(apps: Any, schema_editor: Any) -> None:
    with schema_editor.connection.cursor() as cursor:
        cursor.execute(COUNT_PAST_WORK, [settings.TIME_ZONE])


class Migration(migrations.Migration):
    dependencies = [("teams", "0001_initial")]

    operations = [
        migrations.RunSQL(
            [
                """CREATE FUNCTION close_replaced_draw() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                       UPDATE teams_draw SET state = 'closed', holder_id = NULL WHERE item_id = NEW.id;
                       RETURN NULL;
                   END $$""",
                """CREATE TRIGGER close_draw AFTER UPDATE OF revision ON projects_item
                   FOR EACH ROW WHEN (OLD.revision <> NEW.revision) EXECUTE FUNCTION close_replaced_draw()""",
            ],
            "DROP FUNCTION close_replaced_draw CASCADE",
        ),
        migrations.RunPython(count_past_work, migrations.RunPython.noop),
    ]
