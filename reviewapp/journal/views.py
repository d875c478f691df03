"""The audit log: the whole site's for its admins, and a project's for that project's."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from reviewapp import paging
from reviewapp.accounts import people
from reviewapp.journal.models import Deed, Entry
from reviewapp.projects.access import May, project_for


class FilterForm(forms.Form):
    deed = forms.ChoiceField(required=False, label="Show", choices=[("", "Everything"), *Deed.choices])


@require_GET
def log(request: HttpRequest, slug: str | None = None) -> HttpResponse:
    found, project = Entry.objects.select_related("by"), None
    if slug:
        found = found.filter(project=(project := project_for(request.user, slug, may=May.MANAGE)))
    else:
        people.site_admin(request)
    form = FilterForm(request.GET)
    if form.is_valid() and form.cleaned_data["deed"]:
        found = found.filter(**form.cleaned_data)
    context = {"project": project, "form": form, **paging.newest_first(request, found)}
    return render(request, "journal/log.html", context)
