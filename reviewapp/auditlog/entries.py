"""Writes the audit log, and says from it who changed something."""

from typing import Any, Protocol

from django.contrib.humanize.templatetags.humanize import naturaltime

from reviewapp.auditlog.models import AuditAction, AuditEntry


class Project(Protocol):
    """All that the log needs of a project. `projects` writes to the log, so its model cannot be imported."""

    @property
    def pk(self) -> int: ...

    @property
    def slug(self) -> str: ...


def record(action: AuditAction, detail: str, *, by: Any, project: Project | None = None) -> AuditEntry:
    about = {"project_id": project.pk, "slug": project.slug} if project else {}
    return AuditEntry.objects.create(action=action, detail=detail, by=by, **about)


def who_last(
    action: AuditAction, *, project: Project | None = None, starting: str = "", naming: str = ""
) -> str:
    """A sentence to put before "Keep or overrule?": who wrote the newest such entry, if there is one."""
    such = AuditEntry.objects.filter(
        action=action,
        project=project.pk if project else None,
        detail__startswith=starting,
        detail__contains=naming,
    )
    entry = such.order_by("pk").last()
    if entry is None:
        return ""
    when = naturaltime(entry.at)
    return f"The last change was by {entry.by or 'a command'}, {'just now' if when == 'now' else when}. "
