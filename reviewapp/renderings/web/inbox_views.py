"""The inbox of forwarded defects, and the faults that were confirmed from it."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.base.arrays import among
from reviewapp.base.refusals import cleaned
from reviewapp.projects.access import require
from reviewapp.projects.models import Permission, Project
from reviewapp.renderings.models import DefectCluster
from reviewapp.renderings.services import fault_reports, faults, grids, inbox, pictures, root_cause
from reviewapp.renderings.web.forms import ConfirmForm, FaultForm, ViewForm
from reviewapp.renderings.web.views import renderings_project, report_outcome
from reviewapp.review import listing
from reviewapp.review.decisions import MAX_NOTE
from reviewapp.training import unchecked

CLUSTERS_A_PAGE = 24
FAULTS_A_PAGE = 12
GRID = 200
FINDINGS_A_PAGE = 120


def inbox_page(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    form = ViewForm(project, request.GET)
    chosen = form.chosen()
    scopes = listing.scopes_of(project, chosen.get("model"), chosen.get("view"))
    sizes, behind = inbox.sizes(scopes), unchecked.by_scope(project)
    page = Paginator(sizes, CLUSTERS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": project,
        "form": form,
        "page": page,
        "summaries": inbox.summaries(scopes, list(page)),
        "total": sum(size.count for size in sizes),
        "trained": any(scope.active_version_id for scope in scopes),
        "untrained": [scope for scope in scopes if not scope.active_version_id],
        "unchecked_here": unchecked.total(behind[scope.pk] for scope in scopes if scope.pk in behind),
        "drift": inbox.drift(project, listing.scopes_of(project)),
        "disputed": inbox.disputed(project, project.items.all(), people.signed_in(request)).count(),
    }
    return render(request, "renderings/inbox.html", context)


def _cluster_of(project: Project, item_id: int) -> DefectCluster | None:
    """Each scoring rebuilds the clusters with new ids, so a URL names a cluster by one of its renderings."""
    clusters = DefectCluster.objects.filter(members=item_id, scope__project=project)
    return clusters.select_related("scope").first()


def _waiting(cluster: DefectCluster, most: int | None = None) -> dict[int, bool]:
    """Whether each of its undecided members is odd, by item id."""
    return dict(inbox.waiting([cluster.scope]).filter(pile=cluster).values_list("item", "odd")[:most])


def cluster(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    found = _cluster_of(project, item_id)
    if not found or not (odd := _waiting(found, GRID)):
        return redirect("renderings:inbox", slug)
    items = {item.pk: item for item in listing.with_relations(project.items.filter(among(odd)))}
    in_order = [items[pk] for pk in odd if pk in items]
    cards = grids.cards(project, in_order, people.signed_in(request))
    for item, card in zip(in_order, cards, strict=True):
        card["picture"] = pictures.close_up_url(project, item.image.sha256, inbox.box_of(item))
        card["ticked"] = not odd[item.pk]
    total = inbox.by_cluster([found.scope]).get(found.pk, 0)
    return _grid(request, project, found, cards=cards, total=total, item_id=item_id, draft=f"pile/{item_id}")


def _grid(request: HttpRequest, project: Project, cluster: DefectCluster, **more: Any) -> HttpResponse:
    context = {
        "project": project,
        "cluster": cluster,
        "known": project.faults.filter(family=cluster.scope.family).order_by("name"),
        "filed": faults.filed_etag(),
        "max_note": MAX_NOTE,
    }
    return render(request, "renderings/cluster.html", context | more)


def found_by_hand(request: HttpRequest, slug: str, scope_id: int) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    scope = get_object_or_404(project.scopes, pk=scope_id)
    items = inbox.hand_found_items([scope])
    cards = grids.cards(project, list(listing.with_relations(items)[:GRID]), people.signed_in(request))
    if not cards:
        return redirect("renderings:inbox", slug)
    unsaved, draft = DefectCluster(scope=scope), f"by-hand/{scope_id}"
    return _grid(request, project, unsaved, cards=cards, total=items.count(), by_hand=True, draft=draft)


def cluster_cause(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    """The suspected options, loaded separately so that they do not delay the page."""
    found = _cluster_of(renderings_project(request, slug, Permission.SEE), item_id)
    if found is None:
        raise Http404
    odd = _waiting(found)
    # What the model is unsure of is often an option that it has not learned yet, not a fault.
    sure = [item for item in odd if not odd[item]]
    suspects = root_cause.suspects(sure) if sure else root_cause.Suspects([], sampled=False)
    if suspects.causes and len(sure) < len(odd):
        suspects = root_cause.suspects(odd)
    return render(request, "renderings/suspects.html", {"suspects": suspects})


@require_POST
def confirm(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.REVIEW)
    sent = cleaned(form := ConfirmForm(request.POST))
    fault, outcome = faults.confirm(
        project=project,
        reviewer=people.signed_in(request),
        ticked=form.ticked(),
        name=sent["name"],
        note=sent["note"],
    )
    report_outcome(request, form, outcome, f"defective, under “{fault.name}”")
    return redirect("renderings:inbox", slug)


def all_faults(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    open_first = project.faults.order_by("-state", "-pk")
    page = Paginator(open_first, FAULTS_A_PAGE).get_page(request.GET.get("page"))
    shown = fault_reports.of(project.faults.filter(pk__in=[fault.pk for fault in page]))
    return render(request, "renderings/faults.html", {"project": project, "page": page, "reports": shown})


def fault(request: HttpRequest, slug: str, fault_id: int) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    found = get_object_or_404(project.faults, pk=fault_id)
    shown = {"name": found.name, "note": found.note, "state": found.state, "etag": faults.etag_of(found)}
    form = FaultForm(request.POST or None, initial=shown)
    form.fields["note"].widget.attrs["data-draft"] = f"fault/{fault_id}"
    if form.is_bound:
        require(project, Permission.REVIEW)
        if form.is_valid():
            by = people.signed_in(request)
            faults.edit(fault=found, by=by, changes=form.changes(), etag=form.cleaned_data["etag"])
            messages.success(request, "Saved.")
            return redirect("renderings:fault", slug, fault_id)
    (report,) = fault_reports.of(project.faults.filter(pk=fault_id))
    page = Paginator(range(report.found.total()), FINDINGS_A_PAGE).get_page(request.GET.get("page"))
    findings = fault_reports.findings_page(report.fault, max(page.start_index() - 1, 0), page.end_index())
    context = {"project": project, "form": form, "report": report, "page": page, "findings": findings}
    return render(request, "renderings/fault.html", context)


def fault_cause(request: HttpRequest, slug: str, fault_id: int) -> HttpResponse:
    """Loaded after its page, or after the report that lists it among many."""
    fault = get_object_or_404(renderings_project(request, slug, Permission.SEE).faults, pk=fault_id)
    context = {"suspects": fault_reports.suspects(fault), "in_report": "in_report" in request.GET}
    return render(request, "renderings/suspects.html", context)
