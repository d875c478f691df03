"""Who may do what. Each function here both fetches an object and authorises it."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404

from reviewapp.accounts.models import User
from reviewapp.projects.models import Item, Member, Permission, Project, Role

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


def _authorise(user: Any, project: Project, may: Permission) -> None:
    """Sets `project.allowed`. An outsider gets the same answer as for a project that does not exist."""
    roles = Member.objects.filter(project=project.pk, user=user.pk).values_list("role", flat=True)
    project.allowed = _allowed(project, Role.ADMIN if user.is_superuser else next(iter(roles), None))
    if not project.allowed:
        raise Http404
    require(project, may)


def require(project: Project, may: Permission) -> None:
    if may not in project.allowed:
        raise PermissionDenied(f"Your role does not let you {_WORDS[may]} this project.")


def project_for(user: Any, slug: str, *, may: Permission, kind: str | None = None) -> Project:
    project = Project.objects.filter(slug=slug).first()
    if project is None:
        raise Http404
    _authorise(user, project, may)
    if kind not in (None, project.kind):
        raise Http404
    return project


def item_for(user: Any, item_id: int, *, may: Permission) -> Item:
    item = Item.objects.select_related("project").filter(pk=item_id).first()
    if item is None:
        raise Http404
    _authorise(user, item.project, may)
    return item


def projects_of(user: User) -> list[Project]:
    roles = dict(user.memberships.values_list("project_id", "role"))
    visible = Project.objects.all() if user.is_superuser else Project.objects.filter(pk__in=roles)
    projects = list(visible.order_by("name"))
    for project in projects:
        project.allowed = _allowed(project, Role.ADMIN if user.is_superuser else roles[project.pk])
    return projects
