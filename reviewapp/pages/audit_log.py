"""The audit log: the whole site's for its admins, and a project's for that project's."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from reviewapp.accounts import people
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.base import paging
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission


class FilterForm(forms.Form):
    action = forms.ChoiceField(
        required=False, label="Show", choices=[("", "Everything"), *AuditAction.choices]
    )


@require_GET
def log(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    found, project = AuditEntry.objects.select_related("by"), None
    if slug:
        found = found.filter(project=(project := project_for(request.user, slug, may=Permission.MANAGE)))
    else:
        people.site_admin(request)
    form = FilterForm(request.GET)
    if form.is_valid() and form.cleaned_data["action"]:
        found = found.filter(**form.cleaned_data)
    context = {"project": project, "form": form, **paging.newest_first(request, found)}
    return render(request, "pages/audit_log.html", context)
