"""Who may do what. Each function here both fetches an object and authorises it."""

from enum import StrEnum
from typing import Any, Literal

from django.core.exceptions import PermissionDenied
from django.http import Http404

from reviewapp.accounts.models import User
from reviewapp.projects.models import Item, Project, Role


class May(StrEnum):
    SEE = "see"
    SUBMIT = "submit"
    REVIEW = "review"
    MANAGE = "manage"


_WORDS = {
    May.SUBMIT: "add images to",
    May.REVIEW: "label in",
    May.MANAGE: "manage",
}


def _allowed(project: Project, role: str | None) -> frozenset[May]:
    if role is None:
        return frozenset()
    if role == Role.ADMIN:
        return frozenset(May)
    if role == project.workflow.reviewer_role:
        return frozenset({May.SEE, May.SUBMIT, May.REVIEW})
    if role == Role.CLIENT:
        return frozenset({May.SEE, May.SUBMIT})
    return frozenset({May.SEE})


def _authorised(user: Any, slug_or_id: Literal["slug", "id"], value: object, may: May) -> Project:
    """Outsiders get the same answer as for a project that does not exist."""
    # Every request comes through here, and the ORM takes longer to write a query than PostgreSQL to run it.
    query = f"""SELECT p.*, m.role FROM projects_project p
                LEFT JOIN projects_member m ON m.project_id = p.id AND m.user_id = %s
                WHERE p.{slug_or_id} = %s"""
    for project in Project.objects.raw(query, [user.pk, value]):
        project.allowed = _allowed(project, Role.ADMIN if user.is_superuser else project.role)  # type: ignore[attr-defined]
        if project.allowed:
            require(project, may)
            return project
    raise Http404


def require(project: Project, may: May) -> None:
    if may not in project.allowed:
        raise PermissionDenied(f"Your role does not let you {_WORDS[may]} this project.")


def project_for(user: Any, slug: str, *, may: May, kind: str | None = None) -> Project:
    project = _authorised(user, "slug", slug, may)
    if kind not in (None, project.kind):
        raise Http404
    return project


def item_for(user: Any, item_id: int, *, may: May) -> Item:
    for item in Item.objects.raw("SELECT * FROM projects_item WHERE id = %s", [item_id]):
        item.project = _authorised(user, "id", item.project_id, may)
        return item
    raise Http404


def projects_of(user: User) -> list[Project]:
    roles = dict(user.memberships.values_list("project_id", "role"))
    visible = Project.objects.all() if user.is_superuser else Project.objects.filter(pk__in=roles)
    projects = list(visible.order_by("name"))
    for project in projects:
        project.allowed = _allowed(project, Role.ADMIN if user.is_superuser else roles[project.pk])
    return projects
