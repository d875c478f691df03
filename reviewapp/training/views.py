"""The Models page."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from reviewapp.accounts import people
from reviewapp.base import paging
from reviewapp.base.refusals import back, cleaned
from reviewapp.jobs import registry
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission, Project, Scope
from reviewapp.review import schedule
from reviewapp.training import devices, pruning, quarantine, unchecked, versions
from reviewapp.training.models import ModelVersion

RECENT_VERSIONS = 4
RECENT_JOBS = 6
SCOPES_A_PAGE = 10
MOST_COUNTED = 100_000


class PinForm(forms.Form):
    # Without a version, the scope is unpinned.
    version = forms.IntegerField(min_value=1, required=False)
    etag = forms.CharField(required=False)


def _activity(project: Project) -> dict[str, Any]:
    listed = (
        project.jobs.exclude(kind__in=registry.ephemeral()).select_related("requested_by").defer("arguments")
    )
    running = list(listed.filter(state__in=OPEN).order_by("-state", "pk").defer("result"))
    finished = listed.filter(finished_at__isnull=False).order_by("-finished_at")
    return {
        "project": project,
        "running": running[:RECENT_JOBS],
        "more_waiting": max(len(running) - RECENT_JOBS, 0),
        "training": any(job.kind == Job.Kind.TRAIN for job in running),
        "finished": finished[:RECENT_JOBS],
        "newest": "-".join(map(str, finished.values_list("pk", flat=True)[:RECENT_JOBS])),
    }


def _recent(scope: Scope) -> dict[str, Any]:
    """A scope's newest few versions, and its active one."""
    recent = list(scope.versions.kept().order_by("-number")[: RECENT_VERSIONS + 1])
    shown = recent[:RECENT_VERSIONS]
    if scope.active_version and scope.active_version not in shown:
        shown.append(scope.active_version)
    return {"rows": shown, "more": len(recent) > RECENT_VERSIONS}


def models(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.SEE)
    scopes = project.scopes.select_related("active_version")
    if alone := request.GET.get("scope", "").isdecimal():
        scopes = scopes.filter(pk=int(request.GET["scope"][:18]))
    page = Paginator(scopes, SCOPES_A_PAGE).get_page(request.GET.get("page"))
    listed = {s: paging.newest_first(request, s.versions.kept()) if alone else _recent(s) for s in page}
    evidence = project.workflow.evidence([version for found in listed.values() for version in found["rows"]])
    rows = [
        {
            **found,
            "scope": scope,
            "etag": versions.etag(scope),
            "needs": "" if scope.active_version_id else project.workflow.training_needs(scope),
            "versions": [(version, evidence[version.pk]) for version in found["rows"]],
        }
        for scope, found in listed.items()
    ]
    context = {
        "rows": rows,
        "page": page,
        "alone": alone,
        "new_labels": schedule.new_labels(project, at_most=MOST_COUNTED),
        "labels_to_go": schedule.labels_to_go(project),
        "most_counted": MOST_COUNTED,
        "set_aside": quarantine.listing(project),
        "devices": devices.in_use(),
        **_activity(project),
    }
    return render(request, "training/models.html", context)


def activity(request: HttpRequest, slug: str) -> HttpResponse:
    """The live part of the Models page. When a job has ended, the rest of the page is out of date too."""
    context = _activity(project_for(request.user, slug, may=Permission.SEE))
    if context["newest"] != request.GET.get("newest"):
        return HttpResponseClientRefresh()
    return render(request, "training/activity.html", context)


@require_http_methods(["GET", "POST"])
def unchecked_images(request: HttpRequest, slug: str) -> HttpResponse:
    """The notice above a project's pages, which follows a scoring to its end, and its button."""
    if request.method == "POST":
        unchecked.check(project=project_for(request.user, slug, may=Permission.SUBMIT))
        return back(request)
    project = project_for(request.user, slug, may=Permission.SEE)
    context = {"project": project, "unchecked": unchecked.of(project), "followed": True}
    return render(request, "training/unchecked.html", context)


@require_POST
def retrain(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    schedule.retrain(project=project, user=people.signed_in(request))
    return redirect("models", slug)


@require_POST
def retry_set_aside(request: HttpRequest, slug: str) -> HttpResponse:
    if quarantine.release(project=project_for(request.user, slug, may=Permission.MANAGE)):
        messages.success(request, "They are tried again. Any that still crashes a worker comes back here.")
    return redirect("models", slug)


@require_POST
def activate(request: HttpRequest, slug: str, version_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    version = get_object_or_404(ModelVersion, pk=version_id, scope__project=project)
    versions.activate(version=version, by=people.signed_in(request), etag=request.POST.get("etag"))
    messages.success(request, f"{version.scope} now uses {version}.")
    return back(request)


@require_http_methods(["GET", "POST"])
def delete_version(request: HttpRequest, slug: str, version_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    version = get_object_or_404(ModelVersion, pk=version_id, scope__project=project)
    if request.method == "GET":
        context = {"project": project, "version": version, "etag": versions.etag(version.scope)}
        return render(request, "training/delete_version.html", context)
    pruning.delete(version=version, by=people.signed_in(request), etag=request.POST.get("etag"))
    messages.success(request, f"{version.scope}: {version} is deleted.")
    return redirect("models", slug)


@require_POST
def pin(request: HttpRequest, slug: str, scope_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    scope, sent = get_object_or_404(project.scopes, pk=scope_id), cleaned(PinForm(request.POST))
    version = sent["version"] and get_object_or_404(scope.versions, pk=sent["version"])
    versions.pin(scope=scope, version=version, by=people.signed_in(request), etag=sent["etag"])
    return back(request)
