"""Lists the imports from before they were recorded. Only uploads are known, from their jobs."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Q


def list_earlier_imports(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    jobs = apps.get_model("jobs", "Job").objects.filter(kind="import", state="done")
    real = jobs.filter(Q(result__dry_run=False) | Q(result__dry_run__isnull=True))
    for job in real.order_by("pk").iterator(100):
        apps.get_model("imports", "Import").objects.create(
            project_id=job.project_id,
            by_id=job.requested_by_id,
            via="upload",
            job_id=job.pk,
            report=job.result,
            summary=" ".join(job.result.get("lines", [])) or "Imported.",
            created_at=job.created_at,
            undoable=False,
        )
    # Their foreign keys are checked now, or a restore could not alter these tables later in its transaction.
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("imports", "0004_undoing_imports")]

    operations = [migrations.RunPython(list_earlier_imports, migrations.RunPython.noop)]
