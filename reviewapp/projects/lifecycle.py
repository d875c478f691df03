"""Creating and deleting projects, and saying who belongs to them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DatabaseError, IntegrityError, transaction
from django.db.models import CASCADE
from psycopg.errors import DeadlockDetected, ForeignKeyViolation

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import locks, storage
from reviewapp.base.batching import batched
from reviewapp.base.refusals import Conflict, Refused
from reviewapp.projects import folders
from reviewapp.projects.models import DeletedProject, Item, Member, Project
from reviewapp.projects.workflow import all_workflows

# Django names each row that others refer to, and a statement has at most 65,535 parameters.
DELETED_AT_ONCE = 5000
# A job can add a row to a table that has been emptied already, or deadlock with the deletion.
DELETION_TRIES = 5


class Deleted(Conflict):
    """The project was deleted while this was being done in it."""


def named(slug: str) -> Project:
    project = Project.objects.filter(slug=slug).first()
    if project is None:
        known = ", ".join(Project.objects.order_by("slug").values_list("slug", flat=True)) or "none"
        raise Refused(f"There is no project “{slug}”. Projects here: {known}.")
    return project


def draft(*, kind: str, slug: str, name: str = "") -> Project:
    """The project with this slug, or a valid new one that is not saved yet."""
    if kind not in all_workflows():
        raise Refused(f"There is no workflow “{kind}”. Choose from: {', '.join(all_workflows())}.")
    if existing := Project.objects.filter(slug=slug).first():
        if existing.kind != kind:
            raise Conflict(f"“{slug}” is a {existing.kind} project.")
        return existing
    project = Project(
        kind=kind, slug=slug, name=name or slug, retrain_every=all_workflows()[kind].retrain_every
    )
    try:
        project.clean_fields()
    except ValidationError as error:
        if "slug" not in error.message_dict:
            raise Refused(f"The project's name cannot be used. {' '.join(error.messages)}") from error
        raise Refused("A project's slug is 1 to 60 letters, digits, dashes or underscores.") from error
    return project


def create(*, kind: str, slug: str, name: str = "", by: User | None = None) -> Project:
    project = draft(kind=kind, slug=slug, name=name)
    save_draft(project, by=by)
    return project


@transaction.atomic
def save_draft(project: Project, *, by: User | None = None) -> None:
    try:
        project.save(force_insert=True)
    except IntegrityError as error:
        raise Conflict(f"There is a project “{project.slug}” already.") from error
    detail = f"The {project.kind} project “{project.name}”"
    entries.record(AuditAction.PROJECT, detail, by=by, project=project)


def lock(project: Project) -> None:
    """Until this transaction ends, nobody else adds items to the project or deletes it."""
    locks.for_transaction(f"project {project.pk}")


def _require(project: Project) -> None:
    # A draft has no id, and cannot have been deleted.
    if project.pk and not Project.objects.filter(pk=project.pk).exists():
        raise Deleted(f"The project “{project.name}” has been deleted.")


@contextmanager
def refused_if_deleted(project: Project) -> Iterator[None]:
    """Work that loses its project fails anywhere, or finds nothing left to do. This names the cause."""
    try:
        yield
    except Exception:
        with transaction.atomic():
            # The deletion that caused this may not have committed yet.
            lock(project)
            _require(project)
        raise
    _require(project)


@contextmanager
def import_lock(project: Project) -> Iterator[None]:
    """Hold this from writing files in the project's folder until the transaction that names them has ended.

    No file then outlives the project, and none is deleted for being that of an erased image.
    """
    try:
        with refused_if_deleted(project), folders.in_use(project):
            _require(project)
            yield
    except BaseException:
        folders.remove_if_deleted(project)
        raise


def delete(*, project: Project, by: User | None = None) -> None:
    with storage.deleting() as allowed:
        if not allowed:
            raise Conflict("A backup is running. Delete the project once it has finished.")
        for tries_left in reversed(range(DELETION_TRIES)):
            try:
                _delete_rows(project, by)
                break
            except DatabaseError as error:
                if not isinstance(error.__cause__, DeadlockDetected | ForeignKeyViolation):
                    raise
                if not tries_left:
                    raise Conflict("Nothing was deleted: the project is too busy. Try again.") from error
        folders.remove_if_deleted(project)


@transaction.atomic
def _delete_rows(project: Project, by: User | None) -> None:
    lock(project)
    row = Project.objects.filter(pk=project.pk)
    if not row.exists():
        return
    # In the order in which imports, scoring and decisions take these locks. Those under way end first.
    for rows in (project.scopes, project.items):
        list(rows.select_for_update().order_by("pk").values_list("pk"))
    entries.record(AuditAction.DELETION, f"The project “{project.name}”", by=by, project=project)
    _empty(project)
    row.delete()
    DeletedProject.objects.create(pk=project.pk)


def _empty(project: Project) -> None:
    """Items first, since their scope would take them all at once."""
    owned: list[Any] = [r.related_model for r in Project._meta.related_objects if r.on_delete is CASCADE]
    for model in [Item, *owned]:
        ids = list(model.objects.filter(project=project).values_list("pk", flat=True))
        for batch in batched(ids, DELETED_AT_ONCE):
            model.objects.filter(pk__in=batch).delete()


@transaction.atomic
def set_role(*, project: Project, user: User, role: str, by: User | None = None) -> None:
    Member.objects.update_or_create(project=project, user=user, defaults={"role": role})
    entries.record(AuditAction.ROLE, f"{user.username} is {role}", by=by, project=project)


@transaction.atomic
def remove(*, member: Member, by: User) -> None:
    detail = f"{member.user.username} is no longer a member"
    entries.record(AuditAction.ROLE, detail, by=by, project=member.project)
    member.delete()
