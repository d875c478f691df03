"""Writes the audit log."""

from typing import Any

from reviewapp.journal.models import Deed, Entry
from reviewapp.projects.models import Project


def record(deed: Deed, detail: str, *, by: Any, project: Project | None = None) -> Entry:
    return Entry.objects.create(
        deed=deed, detail=detail, by=by, project=project, slug=project.slug if project else ""
    )
