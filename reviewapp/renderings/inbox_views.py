"""The inbox of forwarded defects, and the faults that were confirmed from it."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.idlists import among
from reviewapp.projects import listing
from reviewapp.projects.access import May, require
from reviewapp.projects.cards import card
from reviewapp.projects.models import Project
from reviewapp.refusals import cleaned
from reviewapp.renderings import dossiers, inbox, pictures, root_cause
from reviewapp.renderings.forms import ConfirmForm, FaultForm, ViewForm
from reviewapp.renderings.models import Pile
from reviewapp.renderings.views import renderings_project, tell

STACKS_A_PAGE = 24
FAULTS_A_PAGE = 12
GRID = 200
SIGHTINGS_A_PAGE = 120


def forwarded(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    form = ViewForm(project, request.GET)
    scopes = listing.scopes_of(project, **form.chosen())
    sizes = inbox.by_pile(scopes)
    page = Paginator(list(sizes.items()), STACKS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": project,
        "form": form,
        "page": page,
        "stacks": inbox.stacks(scopes, dict(page)),
        "total": sum(sizes.values()),
        "trained": project.scopes.filter(active_version__isnull=False).exists(),
        "drift": inbox.drift(project, listing.scopes_of(project)),
        "disputed": inbox.disputed(project, project.items.all(), people.signed_in(request)).count(),
    }
    return render(request, "renderings/inbox.html", context)


def _pile_of(project: Project, item_id: int) -> Pile | None:
    """Piles are laid anew after every scoring, so an address names a rendering in one."""
    return Pile.objects.filter(members=item_id, scope__project=project).select_related("scope").first()


def pile(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    found = _pile_of(project, item_id)
    odd = (
        dict(inbox.waiting([found.scope]).filter(pile=found).values_list("item", "odd")[:GRID])
        if found
        else {}
    )
    if not found or not odd:
        return redirect("renderings:inbox", slug)
    items = {item.pk: item for item in listing.with_relations(project.items.filter(among(odd)))}
    tiles = [
        {
            **card(project, item),
            "picture": pictures.close_up_url(project, item.image.sha256, inbox.box_of(item)),
            "ticked": not odd[item.pk],
        }
        for item in (items[pk] for pk in odd if pk in items)
    ]
    context = {
        "project": project,
        "pile": found,
        "item_id": item_id,
        "cards": tiles,
        "total": inbox.by_pile([found.scope]).get(found.pk, 0),
        "known": project.faults.filter(family=found.scope.family).order_by("name"),
    }
    return render(request, "renderings/pile.html", context)


def pile_cause(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    """Loaded after its page, which it would hold up."""
    found = _pile_of(renderings_project(request, slug, May.SEE), item_id)
    if found is None:
        raise Http404
    odd = dict(inbox.waiting([found.scope]).filter(pile=found).values_list("item", "odd"))
    # What the model is unsure of is often an option that it has not learned yet, not a fault.
    sure = [item for item in odd if not odd[item]]
    suspects = root_cause.suspects(sure) if sure else root_cause.Suspects([], sampled=False)
    if suspects.causes and len(sure) < len(odd):
        suspects = root_cause.suspects(odd)
    return render(request, "renderings/suspects.html", {"suspects": suspects})


@require_POST
def confirm(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.REVIEW)
    sent = cleaned(ConfirmForm(request.POST))
    fault, outcome = inbox.confirm(
        project=project,
        reviewer=people.signed_in(request),
        revisions=sent["items"],
        name=sent["name"],
        note=sent["note"],
    )
    tell(request, outcome, f"defective, under “{fault.name}”")
    return redirect("renderings:inbox", slug)


def all_faults(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    page = Paginator(project.faults.order_by("-state", "-pk"), FAULTS_A_PAGE).get_page(
        request.GET.get("page")
    )
    shown = dossiers.of(project.faults.filter(pk__in=[fault.pk for fault in page]))
    return render(request, "renderings/faults.html", {"project": project, "page": page, "dossiers": shown})


def fault(request: HttpRequest, slug: str, fault_id: int) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    form = FaultForm(request.POST or None, instance=get_object_or_404(project.faults, pk=fault_id))
    if form.is_bound:
        require(project, May.REVIEW)
        if form.is_valid():
            form.save()
            messages.success(request, "Saved.")
            return redirect("renderings:fault", slug, fault_id)
    (dossier,) = dossiers.of(project.faults.filter(pk=fault_id))
    page = Paginator(range(dossier.found.total()), SIGHTINGS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "project": project,
        "form": form,
        "dossier": dossier,
        "page": page,
        "sightings": dossiers.sightings(dossier.fault, max(page.start_index() - 1, 0), page.end_index()),
    }
    return render(request, "renderings/fault.html", context)


def fault_cause(request: HttpRequest, slug: str, fault_id: int) -> HttpResponse:
    """Loaded after its page, or after the report that lists it among many."""
    fault = get_object_or_404(renderings_project(request, slug, May.SEE).faults, pk=fault_id)
    context = {"suspects": dossiers.suspects(fault), "in_report": "in_report" in request.GET}
    return render(request, "renderings/suspects.html", context)
