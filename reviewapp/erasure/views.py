"""The page that confirms an erasure, and the Retention page."""

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from reviewapp.accounts import people
from reviewapp.erasure import erasing, remnants, retention
from reviewapp.erasure.models import MAX_DAYS, Retention
from reviewapp.projects.access import May, project_for
from reviewapp.projects.models import Project
from reviewapp.refusals import Refused
from reviewapp.training.models import Job

CONFIRMATION = "erase"


class PeriodForm(forms.Form):
    days = forms.IntegerField(min_value=1, max_value=MAX_DAYS, label="Days without activity")
    undecided = forms.BooleanField(required=False, label="Also erase what still waits for a person")


@require_http_methods(["GET", "POST"])
def erase(request: HttpRequest, slug: str, noun: str, subject_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    kind = erasing.kind_of(project, noun)
    subject = get_object_or_404(kind.rows(project), pk=subject_id)
    if request.method == "POST":
        if request.POST.get("confirmation", "").strip().casefold() != CONFIRMATION:
            raise Refused(f"Nothing was erased. Type “{CONFIRMATION}” to confirm.")
        erasing.erase(project=project, kind=kind, by=people.signed_in(request), id=subject_id)
        messages.success(request, f"The {noun} is erased. The audit log says when its files have followed.")
        return redirect(kind.list_page, slug)
    context = {
        "project": project,
        "subject": subject,
        "wording": kind.wording,
        "photos": kind.items(project, [subject_id]).count(),
        "page": reverse(kind.page, args=[slug, subject_id]),
        "confirmation": CONFIRMATION,
    }
    return render(request, "erasure/erase.html", context)


def _ageing(request: HttpRequest, slug: str) -> Project:
    project = project_for(request.user, slug, may=May.MANAGE)
    if not project.workflow.erasables:
        raise Http404
    return project


@require_http_methods(["GET", "POST"])
def period(request: HttpRequest, slug: str) -> HttpResponse:
    """Sending the form changes nothing: it asks for a preview."""
    project = _ageing(request, slug) if request.POST else project_for(request.user, slug, may=May.MANAGE)
    current = Retention.objects.filter(project=project).first()
    form = PeriodForm(request.POST or None, initial=vars(current) if current else None)
    if form.is_valid():
        job = retention.request_preview(project=project, by=people.signed_in(request), **form.cleaned_data)
        return redirect("retention_preview", slug, job.pk)
    context = {
        "project": project,
        "period": current,
        "form": form,
        "wordings": [kind.wording for kind in project.workflow.erasables],
        "last": project.jobs.filter(kind=remnants.KIND, subject=retention.APPLY).last(),
        "files_waiting": project.remnants.exists(),
    }
    return render(request, "erasure/retention.html", context)


@require_http_methods(["GET", "POST"])
def preview(request: HttpRequest, slug: str, job_id: int) -> HttpResponse:
    project = _ageing(request, slug)
    job = get_object_or_404(project.jobs, pk=job_id, kind=remnants.KIND, arguments__has_key="days")
    if request.method == "POST":
        if job.state != Job.State.DONE:
            raise Refused("Nothing has changed. Wait until it is counted what this period would erase.")
        retention.set_period(project=project, by=people.signed_in(request), **job.arguments)
        messages.success(request, "The retention period is set.")
        return redirect("retention", slug)
    if getattr(request, "htmx", False):
        return HttpResponse(status=204) if job.is_open else HttpResponseClientRefresh()
    context = {"project": project, "job": job, "period": Retention(**job.arguments)}
    return render(request, "erasure/preview.html", context)


@require_POST
def turn_off(request: HttpRequest, slug: str) -> HttpResponse:
    retention.turn_off(project=_ageing(request, slug), by=people.signed_in(request))
    messages.success(request, "Retention is off.")
    return redirect("retention", slug)
