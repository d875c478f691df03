"""A project's Settings: its own fields, and its workflow's options."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db import transaction
from django.forms.utils import pretty_name

from reviewapp import etags
from reviewapp.accounts.models import User
from reviewapp.journal import entries
from reviewapp.journal.models import Deed
from reviewapp.projects.forms import ProjectForm
from reviewapp.projects.models import Project
from reviewapp.training import schedule


def options_of(project: Project) -> dict[str, Any]:
    return {name: project.option(name) for name in project.workflow.settings_form.base_fields}


def etag_of(project: Project) -> str:
    return etags.of(_worded(project))


@transaction.atomic
def save(
    *, project: Project, name: str, retrain_every: int, options: Mapping[str, Any], etag: str = "", by: User
) -> None:
    project = Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    old, current = _worded(project), etag_of(project)
    project.name, project.retrain_every, project.options = name, retrain_every, {**project.options, **options}
    changes = [
        f"{label}: from {old[label]} to {new}" for label, new in _worded(project).items() if new != old[label]
    ]
    if changes:
        saved = entries.who_last(Deed.SETTINGS, project=project)
        etags.check(etag, current, "\n".join([f"{saved}Your page would change:", *changes]))
        entries.record(Deed.SETTINGS, "; ".join(changes), by=by, project=project)
    project.save(update_fields=["name", "retrain_every", "options"])
    # Options can change what is derived from predictions, such as a claim's route.
    schedule.refresh(project.scopes.filter(active_version__isnull=False))


def _worded(project: Project) -> dict[str, str]:
    """Each setting's label and value, in the words of the page."""
    fields = {**ProjectForm.base_fields, **project.workflow.settings_form.base_fields}
    values = {"name": project.name, "retrain_every": project.retrain_every, **options_of(project)}
    # What follows a colon in a label explains it.
    return {
        str(fields[name].label or pretty_name(name)).partition(":")[0]: _words(fields[name], value)
        for name, value in values.items()
    }


def _words(field: forms.Field, value: Any) -> str:
    if isinstance(field, forms.BooleanField):
        return "on" if value else "off"
    if isinstance(field, forms.ChoiceField):
        value = dict(field.choices).get(value, value)  # type: ignore[arg-type]
    return f"“{value}”" if isinstance(value, str) else str(value).removesuffix(".0")
