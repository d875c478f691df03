"""Writes the audit log, and says from it who changed something."""

from typing import Any

from django.contrib.humanize.templatetags.humanize import naturaltime

from reviewapp.journal.models import Deed, Entry
from reviewapp.projects.models import Project


def record(deed: Deed, detail: str, *, by: Any, project: Project | None = None) -> Entry:
    return Entry.objects.create(
        deed=deed, detail=detail, by=by, project=project, slug=project.slug if project else ""
    )


def who_last(deed: Deed, *, project: Project | None = None, starting: str = "", naming: str = "") -> str:
    """A sentence to put before "Keep or overrule?": who wrote the newest such entry, if there is one."""
    such = Entry.objects.filter(
        deed=deed, project=project, detail__startswith=starting, detail__contains=naming
    )
    entry = such.order_by("pk").last()
    if entry is None:
        return ""
    when = naturaltime(entry.at)
    return f"The last change was by {entry.by or 'a command'}, {'just now' if when == 'now' else when}. "
