"""Deleting model versions. The row is marked first and the files follow, so a crash loses nothing."""

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import storage
from reviewapp.base.refusals import Conflict
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Scope
from reviewapp.training import versions
from reviewapp.training.models import FILES_TO_DELETE, ModelVersion

KEPT = 3


@transaction.atomic
def delete(*, version: ModelVersion, by: User, etag: str | None = None) -> None:
    scope = versions.locked(version.scope_id)
    if scope.active_version_id == version.pk:
        raise Conflict(f"{scope} uses {version}. Activate another version before you delete this one.")
    if kept := scope.versions.kept().filter(pk=version.pk):
        versions.check_etag(scope, etag, overruling=f"deletes {version}")
        kept.update(deleted_at=Now())
        entries.record(AuditAction.VERSION, f"Deleted {version} of {scope}", by=by, project=scope.project)


@transaction.atomic
def prune(scope: Scope) -> None:
    """Delete the scope's prunable versions, except the newest few."""
    scope = versions.locked(scope.pk)
    prunable = scope.versions.kept().filter(prunable=True).order_by("-number")
    # Counted separately, so that a run of held-back versions does not push out those to roll back to.
    old = [*prunable.filter(held_back="")[KEPT:], *prunable.exclude(held_back="")[KEPT:]]
    for version in (version for version in old if version.pk != scope.active_version_id):
        scope.versions.filter(pk=version.pk).update(deleted_at=Now())
        entries.record(AuditAction.VERSION, f"Pruned {version} of {scope}", by=None, project=scope.project)


def delete_files() -> None:
    """Delete the files of deleted versions, unless a backup or a job that may read them is running."""
    readers = Job.objects.filter(
        state=Job.State.RUNNING, project=OuterRef("scope__project"), started_at__lte=OuterRef("deleted_at")
    )
    due = ModelVersion.objects.filter(FILES_TO_DELETE, ~Exists(readers))
    for version_id, folder in due.values_list("pk", "folder"):
        with storage.deleting() as allowed:
            if not allowed:
                return
            storage.delete_tree(folder)
            ModelVersion.objects.filter(pk=version_id).update(folder="")
