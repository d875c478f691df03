"""Changes of membership from the Settings page, each checked against the role that the page showed."""

from django.db import transaction

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Member, Project


def etag_of(member: Member | None) -> str:
    return etags.of(member and member.role)


def etag_field(user: User) -> str:
    """Each member has an etag field, so that a colleague's change to one does not block another's."""
    return f"etag-{user.pk}"


@transaction.atomic
def give_role(*, project: Project, user: User, role: str, etag: str | None, by: User) -> None:
    _lock(project)
    member = project.members.filter(user=user).first()
    if member is None or member.role != role:
        etags.check(etag, etag_of(member), _standing(project, user, member), field=etag_field(user))
        lifecycle.set_role(project=project, user=user, role=role, by=by)


@transaction.atomic
def remove(*, project: Project, member_id: int, etag: str | None, by: User) -> Member | None:
    """Returns the removed member, or None if they had been removed already."""
    _lock(project)
    if member := project.members.filter(pk=member_id).first():
        etags.check(etag, etag_of(member), _standing(project, member.user, member))
        lifecycle.remove(member=member, by=by)
    return member


def _lock(project: Project) -> None:
    """Lock the project's row, because someone who is not yet a member has no row to lock."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)


def _standing(project: Project, user: User, member: Member | None) -> str:
    changed = entries.who_last(AuditAction.ROLE, project=project, starting=f"{user.username} is ")
    role = f"has the role {member.get_role_display()}" if member else "is not a member"
    return f"{changed}{user.username} {role}."
