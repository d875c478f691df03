"""The inbox of forwarded defects, and the faults that were confirmed from it."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.projects import listing
from reviewapp.projects.access import May, require
from reviewapp.projects.cards import card
from reviewapp.refusals import cleaned
from reviewapp.renderings import faults, inbox, pictures
from reviewapp.renderings.forms import ConfirmForm, FaultForm, ViewForm
from reviewapp.renderings.models import Forwarded
from reviewapp.renderings.views import renderings_project, tell

STACKS_A_PAGE = 24
GRID = 500


def forwarded(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    form = ViewForm(project, request.GET)
    stacks = inbox.stacks(project, family=form.chosen().get("model"), view=form.chosen().get("view"))
    context = {
        "project": project,
        "form": form,
        "page": Paginator(stacks, STACKS_A_PAGE).get_page(request.GET.get("page")),
        "total": sum(stack.count for stack in stacks),
        "trained": project.scopes.filter(active_version__isnull=False).exists(),
        "drift": inbox.drift(project),
        "disputed": inbox.disputed(project, project.items.all(), people.signed_in(request)).count(),
    }
    return render(request, "renderings/inbox.html", context)


def pile(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    """Piles are laid anew after every scoring, so the address names a rendering in one."""
    project = renderings_project(request, slug, May.SEE)
    anchor = (
        Forwarded.objects.filter(item_id=item_id, pile__scope__project=project).select_related("pile").first()
    )
    waiting = inbox.waiting(project).filter(pile=anchor.pile).order_by("odd", "-likeness") if anchor else None
    odd = dict(waiting.values_list("item", "odd")) if waiting is not None else {}
    if anchor is None or not odd:
        return redirect("renderings:inbox", slug)
    items = listing.with_relations(project.items.all()).in_bulk(list(odd)[:GRID])
    # What the model is unsure of is often an option that it has not learned yet, not a fault.
    members = list(project.items.filter(pk__in=odd).only("project", "group", "scope"))
    sure = [item for item in members if not odd[item.pk]]
    suspects = faults.suspects(sure) if sure else []
    shown = [items[pk] for pk in odd if pk in items]
    tiles = [
        {
            **card(project, item),
            "picture": pictures.close_up_url(project, item.image.sha256, inbox.box_of(item)),
            "ticked": not odd[item.pk],
        }
        for item in shown
    ]
    context = {
        "project": project,
        "pile": anchor.pile,
        "cards": tiles,
        "total": len(odd),
        "suspects": suspects and faults.suspects(members),
        "known": project.faults.filter(family=anchor.pile.scope.family).order_by("name"),
    }
    return render(request, "renderings/pile.html", context)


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
    page = Paginator(project.faults.order_by("-state", "-pk"), STACKS_A_PAGE).get_page(
        request.GET.get("page")
    )
    dossiers = faults.dossiers(project.faults.filter(pk__in=[fault.pk for fault in page]))
    return render(request, "renderings/faults.html", {"project": project, "page": page, "dossiers": dossiers})


def fault(request: HttpRequest, slug: str, fault_id: int) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    form = FaultForm(request.POST or None, instance=get_object_or_404(project.faults, pk=fault_id))
    if form.is_bound:
        require(project, May.REVIEW)
        if form.is_valid():
            form.save()
            messages.success(request, "Saved.")
            return redirect("renderings:fault", slug, fault_id)
    (dossier,) = faults.dossiers(project.faults.filter(pk=fault_id))
    order = list(faults.Status)
    sightings = sorted(dossier.sightings, key=lambda s: (not s.rendered_again, order.index(s.status)))
    context = {
        "project": project,
        "form": form,
        "dossier": dossier,
        "page": Paginator(sightings, 120).get_page(request.GET.get("page")),
        "suspects": faults.suspects([sighting.finding.item for sighting in sightings]),
    }
    return render(request, "renderings/fault.html", context)
