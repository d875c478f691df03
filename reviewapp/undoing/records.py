"""Finds the records of imports, and says who may undo one."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from reviewapp.imports.models import Import
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission, Project


def listed(project: Project) -> QuerySet[Import]:
    """Without the reports, each of which can name 10,000 files."""
    related = project.imports.select_related("by", "undone_by", "job", "undo_job")
    return related.defer("report", "job__result", "job__arguments")


def may_undo(record: Import, user: Any) -> bool:
    return Permission.MANAGE in record.project.allowed or record.by_id == user.pk


def record_for(user: Any, slug: str, import_id: int, *, to_undo: bool = False) -> Import:
    record = get_object_or_404(listed(project_for(user, slug, may=Permission.SUBMIT)), pk=import_id)
    if to_undo and not may_undo(record, user):
        raise PermissionDenied("Only an admin, or whoever made an import, can undo it.")
    return record
