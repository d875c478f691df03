"""The page that confirms an erasure, and the Retention page."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from reviewapp.accounts import people
from reviewapp.base.refusals import Refused
from reviewapp.erasure import erasing, pending_deletions, retention
from reviewapp.erasure.models import MAX_DAYS, Retention
from reviewapp.erasure.subjects import Erasable
from reviewapp.jobs.models import Job
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission, Project

CONFIRMATION = "erase"


class PeriodForm(forms.Form):
    days = forms.IntegerField(min_value=1, max_value=MAX_DAYS, label="Days without activity")
    undecided = forms.BooleanField(required=False, label="Also erase what still waits for a person")


@require_http_methods(["GET", "POST"])
def erase(request: HttpRequest, slug: str, noun: str, subject_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    kind = erasing.kind_of(project, noun)
    if request.method == "POST":
        _erase(request, project, kind, subject_id)
        messages.success(request, f"The {noun} is erased. The audit log says when its files have followed.")
        return redirect(kind.list_page, slug)
    subject, items = get_object_or_404(kind.rows(project), pk=subject_id), kind.items(project, [subject_id])
    context = {
        "project": project,
        "subject": subject,
        "wording": kind.wording,
        # Before the count, so that a photo that comes between the two makes the page stale.
        "etag": erasing.etag_of(items),
        "photos": items.count(),
        "page": reverse(kind.page, args=[slug, subject_id]),
        "confirmation": CONFIRMATION,
    }
    return render(request, "erasure/erase.html", context)


def _erase(request: HttpRequest, project: Project, kind: Erasable, subject_id: int) -> None:
    try:
        get_object_or_404(kind.rows(project), pk=subject_id)
        if request.POST.get("confirmation", "").strip().casefold() != CONFIRMATION:
            raise Refused(f"Nothing was erased. Type “{CONFIRMATION}” to confirm.")
        by, etag = people.signed_in(request), request.POST.get("etag")
        erasing.erase(project=project, kind=kind, by=by, id=subject_id, etag=etag)
    except Http404:
        # A double click, or a colleague who was quicker.
        if not erasing.was_erased(project, kind, subject_id):
            raise


def _project_with_erasables(request: HttpRequest, slug: str) -> Project:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    if not project.workflow.erasure.erasables:
        raise Http404
    return project


@require_http_methods(["GET", "POST"])
def period(request: HttpRequest, slug: str) -> HttpResponse:
    """Sending the form changes nothing: it asks for a preview."""
    if request.POST:
        project = _project_with_erasables(request, slug)
    else:
        project = project_for(request.user, slug, may=Permission.MANAGE)
    current = retention.of(project)
    form = PeriodForm(request.POST or None, initial=vars(current) if current else None)
    if form.is_valid():
        job = retention.request_preview(project=project, by=people.signed_in(request), **form.cleaned_data)
        return redirect("retention_preview", slug, job.pk)
    context = {
        "project": project,
        "period": current,
        "etag": retention.etag_of(current),
        "form": form,
        "wordings": [kind.wording for kind in project.workflow.erasure.erasables],
        "last": project.jobs.filter(kind=pending_deletions.KIND, subject=retention.APPLY).last(),
        "files_waiting": project.pending_deletions.exists(),
    }
    return render(request, "erasure/retention.html", context)


@require_http_methods(["GET", "POST"])
def preview(request: HttpRequest, slug: str, job_id: int) -> HttpResponse:
    project = _project_with_erasables(request, slug)
    job = get_object_or_404(project.jobs, pk=job_id, kind=pending_deletions.KIND, arguments__has_key="days")
    if request.method == "POST":
        if job.state != Job.State.DONE:
            raise Refused("Nothing has changed. Wait until it is counted what this period would erase.")
        by, etag = people.signed_in(request), request.POST.get("etag")
        retention.set_period(project=project, by=by, etag=etag, **job.arguments)
        messages.success(request, "The retention period is set.")
        return redirect("retention", slug)
    if getattr(request, "htmx", False):
        return HttpResponse(status=204) if job.is_open else HttpResponseClientRefresh()
    current = retention.of(project)
    context = {
        "project": project,
        "job": job,
        "period": Retention(**job.arguments),
        "current": current,
        "etag": retention.etag_of(current),
    }
    return render(request, "erasure/preview.html", context)


@require_POST
def turn_off(request: HttpRequest, slug: str) -> HttpResponse:
    project = _project_with_erasables(request, slug)
    retention.turn_off(project=project, by=people.signed_in(request), etag=request.POST.get("etag"))
    messages.success(request, "Retention is off.")
    return redirect("retention", slug)
