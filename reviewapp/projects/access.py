"""Who may do what. Each function here both fetches an object and authorises it."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404

from reviewapp.accounts.models import User
from reviewapp.base import rows
from reviewapp.projects.models import Item, Permission, Project, Role

_WORDS = {
    Permission.SUBMIT: "add images to",
    Permission.REVIEW: "label in",
    Permission.MANAGE: "manage",
}


def _allowed(project: Project, role: str | None) -> frozenset[Permission]:
    if role is None:
        return frozenset()
    if role == Role.ADMIN:
        return frozenset(Permission)
    if role == project.workflow.reviewer_role:
        return frozenset({Permission.SEE, Permission.SUBMIT, Permission.REVIEW})
    if role == Role.CLIENT:
        return frozenset({Permission.SEE, Permission.SUBMIT})
    return frozenset({Permission.SEE})


# Nearly every request runs one of these, so they are prepared.
_PROJECT, _ITEM = rows.Columns(Project, "p"), rows.Columns(Item, "i")
_MEMBERSHIP = "projects_project p LEFT JOIN projects_member m ON m.project_id = p.id AND m.user_id = %s"
_BY_SLUG = f"SELECT {_PROJECT}, m.role FROM {_MEMBERSHIP} WHERE p.slug = %s"
_BY_ITEM = f"""SELECT {_PROJECT}, m.role, {_ITEM} FROM {_MEMBERSHIP}
               JOIN projects_item i ON i.project_id = p.id WHERE i.id = %s"""


def _authorised(user: Any, query: str, key: object, may: Permission) -> tuple[Project, Iterator[Any]]:
    """The project and the rest of its row. Outsiders get the same answer as for one that does not exist."""
    for row in map(iter, rows.fetch(query, [user.pk, key])):
        project, role = _PROJECT.read(row), next(row)
        project.allowed = _allowed(project, Role.ADMIN if user.is_superuser else role)
        if project.allowed:
            require(project, may)
            return project, row
    raise Http404


def require(project: Project, may: Permission) -> None:
    if may not in project.allowed:
        raise PermissionDenied(f"Your role does not let you {_WORDS[may]} this project.")


def project_for(user: Any, slug: str, *, may: Permission, kind: str | None = None) -> Project:
    project, _ = _authorised(user, _BY_SLUG, slug, may)
    if kind not in (None, project.kind):
        raise Http404
    return project


def item_for(user: Any, item_id: int, *, may: Permission) -> Item:
    project, row = _authorised(user, _BY_ITEM, item_id, may)
    item = _ITEM.read(row)
    item.project = project
    return item


def projects_of(user: User) -> list[Project]:
    roles = dict(user.memberships.values_list("project_id", "role"))
    visible = Project.objects.all() if user.is_superuser else Project.objects.filter(pk__in=roles)
    projects = list(visible.order_by("name"))
    for project in projects:
        project.allowed = _allowed(project, Role.ADMIN if user.is_superuser else roles[project.pk])
    return projects
