from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.base.refusals import Refused
from reviewapp.imports.interface import importer_of
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.watching import schedule
from reviewapp.watching.models import Watch


class WatchForm(forms.ModelForm):
    class Meta:
        model = Watch
        fields = ["source", "pattern", "minutes"]
        labels = {"source": "Folder", "pattern": "Pattern (optional)", "minutes": "Look"}
        help_texts = {
            "source": "A full path on the workers' machine, or s3://bucket/prefix.",
            "pattern": "As on the Import page.",
        }


def watches(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    form = WatchForm(request.POST if request.method == "POST" else None)
    form.fields["pattern"].widget.attrs["placeholder"] = importer_of(project.workflow).example_pattern
    if form.is_bound:
        # A watch reads whatever the server can, which is more than one project's admin may see.
        admin = people.site_admin(request)
        if form.is_valid():
            try:
                schedule.add(project=project, by=admin, **form.cleaned_data)
                return redirect("watches", slug)
            except Refused as refusal:
                form.add_error(None, str(refusal))
    scans = {job.subject: job for job in project.jobs.filter(kind=schedule.KIND).order_by("pk")}
    rows = [(watch, scans.get(str(watch.pk))) for watch in project.watches.order_by("pk")]
    busy = any(watch.waiting or (job and job.is_open) for watch, job in rows)
    template = "watching/list.html" if getattr(request, "htmx", False) else "watching/watches.html"
    return render(request, template, {"project": project, "form": form, "rows": rows, "busy": busy})


def _watch(request: HttpRequest, slug: str, watch_id: int) -> Watch | None:
    """A watch is never edited, so the only thing that a page can have missed is its removal."""
    return project_for(request.user, slug, may=Permission.MANAGE).watches.filter(pk=watch_id).first()


@require_POST
def look(request: HttpRequest, slug: str, watch_id: int) -> HttpResponse:
    if watch := _watch(request, slug, watch_id):
        schedule.request_scan(watch=watch, by=people.signed_in(request))
    else:
        messages.error(request, "That folder is no longer watched.")
    return redirect("watches", slug)


@require_POST
def remove(request: HttpRequest, slug: str, watch_id: int) -> HttpResponse:
    if watch := _watch(request, slug, watch_id):
        schedule.remove(watch=watch, by=people.signed_in(request))
    messages.success(request, f"{watch or 'That folder'} is no longer watched. What it brought stays.")
    return redirect("watches", slug)
