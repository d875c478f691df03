from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from pgmq.install import get_embedded_install_sql


def install(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """PGMQ as plain SQL, so that PostgreSQL is Celery's broker without an extension."""
    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_namespace WHERE nspname = 'pgmq'")
        if not cursor.rowcount:
            cursor.execute(get_embedded_install_sql())


class Migration(migrations.Migration):
    dependencies = [("training", "0001_initial")]

    operations = [migrations.RunPython(install, migrations.RunPython.noop)]
