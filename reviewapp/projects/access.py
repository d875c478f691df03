"""Who may do what. Each function here both fetches an object and authorises it."""

from enum import StrEnum
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404
from django.shortcuts import get_object_or_404

from reviewapp.accounts.models import User
from reviewapp.projects.models import Item, Member, Project, Role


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


def authorise(user: Any, project: Project, *, may: May) -> Project:
    """Outsiders get the same answer as for a project that does not exist."""
    role: str | None = Role.ADMIN
    if not user.is_superuser:
        role = next(
            iter(Member.objects.filter(project=project, user=user).values_list("role", flat=True)), None
        )
    project.allowed = _allowed(project, role)
    if not project.allowed:
        raise Http404
    require(project, may)
    return project


def require(project: Project, may: May) -> None:
    if may not in project.allowed:
        raise PermissionDenied(f"Your role does not let you {_WORDS[may]} this project.")


def project_for(user: Any, slug: str, *, may: May, kind: str | None = None) -> Project:
    project = get_object_or_404(Project, slug=slug)
    if kind not in (None, project.kind):
        raise Http404
    return authorise(user, project, may=may)


def item_for(user: Any, item_id: int, *, may: May) -> Item:
    item = get_object_or_404(Item.objects.select_related("project"), pk=item_id)
    authorise(user, item.project, may=may)
    return item


def projects_of(user: User) -> list[Project]:
    roles = dict(user.memberships.values_list("project_id", "role"))
    visible = Project.objects.all() if user.is_superuser else Project.objects.filter(pk__in=roles)
    projects = list(visible.order_by("name"))
    for project in projects:
        project.allowed = _allowed(project, Role.ADMIN if user.is_superuser else roles[project.pk])
    return projects
