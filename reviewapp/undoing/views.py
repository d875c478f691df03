"""The Imports page, each import's own page, and the page that confirms an undo."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_http_methods
from django_htmx.http import HttpResponseClientRefresh

from reviewapp.accounts import people
from reviewapp.base import paging
from reviewapp.base.refusals import Conflict, Stale
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.training.models import ModelVersion
from reviewapp.undoing import forecast, records, undo


@require_GET
def imports(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.SUBMIT)
    page = paging.newest_first(request, records.listed(project))
    return render(request, "undoing/imports.html", {"project": project, **page})


@require_GET
def one_import(request: HttpRequest, slug: str, import_id: int) -> HttpResponse:
    record = records.record_for(request.user, slug, import_id)
    job = next((job for job in (record.undo_job, record.job) if job and job.is_open), None)
    polled = getattr(request, "htmx", False)
    if polled and job is None:
        return HttpResponseClientRefresh()
    marked = ModelVersion.objects.kept().filter(scope__project=record.project)
    context = {
        "project": record.project,
        "record": record,
        "job": job,
        "may_undo": record.undoable and records.may_undo(record, request.user),
        "marked": record.undo_job and marked.filter(undone_imports__contains=record.pk).count(),
    }
    return render(request, "undoing/progress.html" if polled else "undoing/import.html", context)


@require_http_methods(["GET", "POST"])
def confirm_undo(request: HttpRequest, slug: str, import_id: int) -> HttpResponse:
    record, user = records.record_for(request.user, slug, import_id, to_undo=True), people.signed_in(request)
    try:
        if request.method == "POST":
            undo.request(record=record, by=user, etag=request.POST.get("etag"))
        elif record.state != "undoing":
            undo.check(record)
            context = {"project": record.project, "record": record, "forecast": forecast.of(record)}
            return render(request, "undoing/confirm.html", context)
    except Stale as stale:
        # Not "Keep or overrule?", which would not show what has changed.
        messages.error(request, str(stale))
        return redirect("undo_import", slug, import_id)
    except Conflict as refusal:
        messages.error(request, str(refusal))
    return redirect("import_record", slug, import_id)
