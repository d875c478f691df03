"""Gives every workflow a small synthetic project to try it on."""

from contextlib import suppress

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.projects.workflow import all_workflows


def slug(kind: str) -> str:
    return f"demo-{kind}"


def add() -> bool:
    """Create or complete the demos, but bring back nothing that was deleted. Returns whether there is any."""
    for kind, workflow in all_workflows().items():
        # The audit log has every erasure and deletion, and outlives the project.
        if not AuditEntry.objects.filter(action=AuditAction.DELETION, slug=slug(kind)).exists():
            with suppress(lifecycle.Deleted):
                workflow.add_demo()
    return Project.objects.filter(slug__in=map(slug, all_workflows())).exists()
