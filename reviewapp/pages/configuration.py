"""A project's Settings: its own fields, and its workflow's options."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db import transaction
from django.forms.utils import pretty_name

from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import etags
from reviewapp.base.refusals import Stale
from reviewapp.pages.forms import ProjectForm
from reviewapp.projects.models import Project
from reviewapp.review import schedule


def values_of(project: Project) -> dict[str, Any]:
    options = {name: project.option(name) for name in project.workflow.settings_form.base_fields}
    return {"name": project.name, "retrain_every": project.retrain_every, **options}


def etag_of(project: Project) -> str:
    """An etag with a part for each setting, to tell a colleague's changes from the sender's own."""
    fields = _fields(project)
    return "-".join(etags.of(name, _words(fields[name], value)) for name, value in values_of(project).items())


@transaction.atomic
def save(
    *, project: Project, name: str, retrain_every: int, options: Mapping[str, Any], etag: str = "", by: User
) -> None:
    stored = Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    project.name, project.retrain_every, project.options = name, retrain_every, {**stored.options, **options}
    if changes := _changes(stored, project):
        _check(etag, stored, changes)
        entries.record(AuditAction.SETTINGS, "; ".join(changes.values()), by=by, project=project)
    project.save(update_fields=["name", "retrain_every", "options"])
    # Options can change what is derived from predictions.
    schedule.refresh(project.scopes.filter(active_version__isnull=False))


def _check(etag: str, stored: Project, changes: Mapping[str, str]) -> None:
    """Refuse to change a setting whose value the sender's page did not show."""
    values, current = values_of(stored), etag_of(stored)
    parts = dict(zip(values, current.split("-"), strict=True))
    unseen = [name for name in changes if etag and parts[name] not in etag]
    if unseen:
        who = entries.who_last(AuditAction.SETTINGS, project=stored, naming=_label(stored, unseen[0]))
        keep = {"etag": current, **{name: str(values[name]) for name in unseen}}
        raise Stale(
            "\n".join([f"{who}Your page would replace that:", *(changes[name] for name in unseen)]),
            overrule_with={"etag": current},
            keep_with=keep if len(unseen) < len(changes) else None,
        )


def _changes(old: Project, new: Project) -> dict[str, str]:
    """Each setting that differs, in the words of the page."""
    fields, before, changes = _fields(old), values_of(old), {}
    for name, value in values_of(new).items():
        if value != before[name]:
            was, becomes = _words(fields[name], before[name]), _words(fields[name], value)
            changes[name] = f"{_label(old, name)}: from {was} to {becomes}"
    return changes


def _fields(project: Project) -> dict[str, forms.Field]:
    return {**ProjectForm.base_fields, **project.workflow.settings_form.base_fields}


def _label(project: Project, name: str) -> str:
    # In a field's label, what follows a colon is only an explanation.
    return str(_fields(project)[name].label or pretty_name(name)).partition(":")[0]


def _words(field: forms.Field, value: Any) -> str:
    if isinstance(field, forms.BooleanField):
        return "on" if value else "off"
    if isinstance(field, forms.ChoiceField):
        value = dict(field.choices).get(value, value)  # type: ignore[arg-type]
    return f"“{value}”" if isinstance(value, str) else str(value).removesuffix(".0")
