"""The Models page."""

from typing import Any

from django.contrib import messages
from django.db.models import F, Prefetch, Q, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from reviewapp.accounts import people
from reviewapp.projects.access import May, project_for
from reviewapp.projects.models import Project
from reviewapp.refusals import back
from reviewapp.training import jobs, kinds, schedule, versions
from reviewapp.training.models import OPEN, Job, ModelVersion

RECENT_VERSIONS = 4
RECENT_JOBS = 6


def _activity(project: Project) -> dict[str, Any]:
    listed = project.jobs.exclude(kind__in=kinds.fleeting()).select_related("requested_by").defer("arguments")
    running = list(listed.filter(state__in=OPEN).order_by("-state", "pk").defer("result"))
    return {
        "project": project,
        "running": running[:RECENT_JOBS],
        "more_waiting": max(len(running) - RECENT_JOBS, 0),
        "training": any(job.kind == Job.Kind.TRAIN for job in running),
        "finished": listed.exclude(state__in=OPEN).order_by("-finished_at")[:RECENT_JOBS],
        "newest": str(listed.exclude(state__in=OPEN).count()),
    }


def models(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=May.SEE)
    shown = ModelVersion.objects.annotate(
        age=Window(RowNumber(), partition_by="scope", order_by="-number")
    ).order_by("-number")
    if "all" not in request.GET:
        shown = shown.filter(Q(age__lte=RECENT_VERSIONS) | Q(pk=F("scope__active_version")))
    scopes = project.scopes.select_related("active_version").prefetch_related(Prefetch("versions", shown))
    evidence = project.workflow.evidence([version for scope in scopes for version in scope.versions.all()])
    rows = [
        {
            "scope": scope,
            "needs": "" if scope.active_version_id else project.workflow.training_needs(scope),
            "versions": [(version, evidence[version.pk]) for version in scope.versions.all()],
        }
        for scope in scopes
    ]
    context = {
        "rows": rows,
        "new_labels": schedule.new_labels(project, at_most=100_000),
        **_activity(project),
    }
    return render(request, "training/models.html", context)


def activity(request: HttpRequest, slug: str) -> HttpResponse:
    """The live part of the Models page. When a job has ended, the rest of the page is out of date too."""
    context = _activity(project_for(request.user, slug, may=May.SEE))
    if context["newest"] != request.GET.get("newest"):
        return HttpResponseClientRefresh()
    return render(request, "training/activity.html", context)


@require_POST
def retrain(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    schedule.retrain(project=project, user=people.signed_in(request))
    return redirect("models", slug)


@require_POST
def cancel(request: HttpRequest, slug: str, job_id: int) -> HttpResponse:
    jobs.cancel(job=jobs.cancellable(request.user, slug, job_id))
    return back(request)


@require_POST
def activate(request: HttpRequest, slug: str, version_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    version = get_object_or_404(ModelVersion, pk=version_id, scope__project=project)
    versions.activate(version=version, by=people.signed_in(request))
    messages.success(request, f"{version.scope} now uses {version}.")
    return redirect("models", slug)


@require_POST
def pin(request: HttpRequest, slug: str, scope_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=May.MANAGE)
    versions.pin(scope=get_object_or_404(project.scopes, pk=scope_id), pinned="pinned" in request.POST)
    return redirect("models", slug)
