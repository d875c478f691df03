"""The pages of a vehicles project."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from ml.vehicles.reasons import REVIEW
from reviewapp.accounts import people, shown_once
from reviewapp.base import paging
from reviewapp.images.api import PRIVATE_CACHE
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission, Project
from reviewapp.review import notes
from reviewapp.review.cards import card
from reviewapp.review.decisions import MAX_NOTE
from reviewapp.review.models import QueueEntry, Source
from reviewapp.training.models import ModelVersion
from reviewapp.vehicles.models import MAX_PLATE, Assessment, Inspection, Verification
from reviewapp.vehicles.services import links, overview, registry, verdicts
from reviewapp.vehicles.web import evidence
from reviewapp.vehicles.web.forms import SearchForm

# For each check: the bad photos that it stops, those that only it stops, and the good ones that it stops.
COUNTS = ("stops", "adds", "costs")


def vehicles_project(request: HttpRequest, slug: str, may: Permission) -> Project:
    return project_for(request.user, slug, may=may, kind="vehicles")


def project_overview(request: HttpRequest, slug: str) -> HttpResponse:
    project = vehicles_project(request, slug, Permission.SEE)
    waiting = project.verifications.filter(verdict=REVIEW)
    figures = overview.of(project)
    context = {
        "project": project,
        "figures": figures,
        "reasons": [([code], count) for code, count in figures.reasons],
        "waiting": waiting.count(),
        "oldest": waiting.order_by("pk").only("created_at").first(),
        "audits": QueueEntry.objects.filter(scope__in=project.scopes.all(), source=Source.AUDIT).count(),
        "options": {name: project.option(name) for name in ("shadow", "audit_share")},
    }
    return render(request, "vehicles/overview.html", context)


def _searched(request: HttpRequest) -> tuple[SearchForm, dict[str, Any]]:
    form = SearchForm(request.GET)
    form.is_valid()
    return form, {name: form.cleaned_data.get(name) or "" for name in form.fields}


def _page(request: HttpRequest, found: QuerySet[Any]) -> dict[str, Any]:
    """Two queries, ids first. In one, PostgreSQL would join every newer item, or every match."""
    page = paging.newest_first(request, found.select_related(None).only("project"))
    return page | {"rows": list(found.filter(pk__in=[row.pk for row in page["rows"]]).order_by("-pk"))}


def verifications(request: HttpRequest, slug: str) -> HttpResponse:
    project, (form, asked) = vehicles_project(request, slug, Permission.SEE), _searched(request)
    found = verdicts.search(project, search=asked["search"], verdict=asked["verdict"])
    context = {"project": project, "form": form, "filtered": asked["search"] or asked["verdict"]}
    return render(request, "vehicles/verifications.html", context | _page(request, found))


def vehicles(request: HttpRequest, slug: str) -> HttpResponse:
    project, (form, asked) = vehicles_project(request, slug, Permission.SEE), _searched(request)
    found = registry.search(project, asked["search"]).select_related("reference__image")
    context = {"project": project, "form": form, "filtered": asked["search"]}
    return render(request, "vehicles/vehicles.html", context | _page(request, found))


def vehicle(request: HttpRequest, slug: str, vehicle_id: int) -> HttpResponse:
    project = vehicles_project(request, slug, Permission.SEE)
    found = get_object_or_404(project.vehicles, pk=vehicle_id)
    sent = _page(request, verdicts.listed(project).filter(vehicle=found))
    return render(request, "vehicles/vehicle.html", {"project": project, "vehicle": found, **sent})


@never_cache
@require_POST
def new_link(request: HttpRequest, slug: str, vehicle_id: int) -> HttpResponse:
    project = vehicles_project(request, slug, Permission.SUBMIT)
    found = get_object_or_404(project.vehicles, pk=vehicle_id)
    link, secret = shown_once.make(
        request,
        create=lambda secret: links.issue(project=project, vehicle=found.external_id, secret=secret),
        find=links.find,
    )
    url = request.build_absolute_uri(reverse("vehicles:capture", args=[secret]))
    return render(request, "vehicles/link.html", {"project": project, "link": link, "url": url})


def _verification(project: Project, item_id: int) -> Verification:
    return get_object_or_404(project.verifications.select_related("item__image", "reference"), pk=item_id)


def moderate(request: HttpRequest, slug: str) -> HttpResponse:
    context = {"project": vehicles_project(request, slug, Permission.REVIEW), "max_note": MAX_NOTE}
    return render(request, "vehicles/moderate.html", context | {"max_plate": MAX_PLATE})


def verification(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    project = vehicles_project(request, slug, Permission.SEE)
    found = _verification(project, item_id)
    if getattr(request, "htmx", False):
        return HttpResponseClientRefresh() if found.checked_at else HttpResponse(status=204)
    shown = card(project, found.item) | {"notes": notes.by_item([found.item])[found.pk]}
    context = {"project": project, "verification": found, "card": shown}
    return render(request, "vehicles/moderate.html", context | {"max_note": MAX_NOTE, "max_plate": MAX_PLATE})


@never_cache
def verification_evidence(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    project = vehicles_project(request, slug, Permission.SEE)
    shown = evidence.of(_verification(project, item_id), people.signed_in(request))
    return render(request, "vehicles/evidence.html", {"project": project, **shown})


def plate(request: HttpRequest, slug: str, sha256: str) -> HttpResponse:
    project = vehicles_project(request, slug, Permission.SEE)
    read = Inspection.objects.filter(image__project=project, image__sha256=sha256).exclude(plate="")
    return HttpResponse(get_object_or_404(read).plate_jpeg, content_type="image/jpeg", headers=PRIVATE_CACHE)


def version(request: HttpRequest, slug: str, version_id: int) -> HttpResponse:
    project = vehicles_project(request, slug, Permission.SEE)
    found = get_object_or_404(ModelVersion, pk=version_id, scope__project=project)
    assessed = Assessment.objects.filter(version=found).first()
    columns = [(found.number, assessed.figures)] if assessed else []
    if assessed and (contest := assessed.contest):
        columns = [(found.number, contest["ours"]), (contest["against"], contest["theirs"])]
    checks = [
        (title, [[figures[kind].get(name, 0) for kind in COUNTS] for _, figures in columns])
        for name, title in evidence.CHECKS.items()
    ]
    context = {"project": project, "version": found, "columns": columns, "checks": checks}
    return render(request, "vehicles/version.html", context)
