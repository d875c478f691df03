"""The labelling screen, the gallery, and one rendering's page."""

from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.base.refusals import back, cleaned
from reviewapp.images import files
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission, Project
from reviewapp.renderings.services import faults, grids, inbox
from reviewapp.renderings.web.forms import (
    DISPUTED,
    UNFAMILIAR,
    GalleryForm,
    RelabelForm,
    TickedForm,
    ViewForm,
)
from reviewapp.review import bulk, decisions, listing

PAGE = 60
# The session key of a note that has been saved. The next page tells the browser to drop its draft.
SAVED_DRAFT = "saved_draft"


def renderings_project(request: HttpRequest, slug: str, may: Permission) -> Project:
    return project_for(request.user, slug, may=may, kind="renderings")


def label(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.REVIEW)
    context = {"project": project, "form": ViewForm(project, request.GET), "max_note": decisions.MAX_NOTE}
    return render(request, "renderings/label.html", context)


def gallery(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    form = GalleryForm(project, request.GET)
    asked = form.chosen()
    order, only = asked.pop("order", "file"), asked.pop("only", "")
    filters = listing.Filters.from_request(asked)
    items = listing.filtered(project, filters)
    if only == DISPUTED:
        items = inbox.disputed(project, items, people.signed_in(request))
    elif only == UNFAMILIAR:
        items = inbox.unfamiliar(listing.scopes_of(project, filters.family, filters.name), items)
    # Those two are found by their ids, which no other filter would shorten.
    hints = listing.Filters() if only else filters
    page = listing.page(project, items, hints, order=order, after=request.GET.get("after", ""), size=PAGE)
    context = {
        "project": project,
        "form": form,
        "cards": grids.cards(project, page.items, people.signed_in(request)),
        "next": page.next,
        "only": only,
        "by_prediction": order != "file",
        "filters": urlencode(asked),
    }
    return render(request, "renderings/gallery.html", context)


def rendering(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    item = get_object_or_404(listing.with_relations(project.items.all()), pk=item_id)
    (shown,) = grids.cards(project, [item], people.signed_in(request))
    known_through = item.revision - shown["veiled"]
    history = item.decisions.filter(revision__lte=known_through).select_related("reviewer").order_by("-pk")
    revisions = [
        {
            "revision": revision,
            "url": files.url(project, revision.image.sha256),
            "decisions": [decision for decision in history if decision.revision == revision.number],
        }
        for revision in item.revisions.select_related("image").order_by("-number")
    ]
    context = {
        "project": project,
        "card": shown,
        "max_note": decisions.MAX_NOTE,
        "filed": faults.filed_etag(faults.findings_on([item.pk])),
        "revisions": revisions,
        "faults": project.faults.filter(
            findings__item=item, findings__revision__lte=known_through
        ).distinct(),
    }
    return render(request, "renderings/rendering.html", context)


def report_outcome(request: HttpRequest, form: TickedForm, outcome: bulk.Outcome, label: str) -> None:
    if outcome.labelled:
        messages.success(request, f"{len(outcome.labelled):,} labelled {label}.")
        draft, note = form.cleaned_data["draft"], form.cleaned_data["note"]
        if draft and note:
            request.session[SAVED_DRAFT] = {"name": draft, "text": note}
    if outcome.kept:
        messages.success(request, f"{len(outcome.kept):,} kept as they were.")
    for paths, why in (
        (outcome.theirs, "someone else labelled them, and only an admin can change that"),
        (outcome.replaced, "a newer image has arrived since this page was loaded"),
    ):
        if paths:
            messages.error(request, f"{len(paths):,} left as they were, such as {paths[0]}: {why}.")


@require_POST
def relabel(request: HttpRequest, slug: str) -> HttpResponse:
    project, form = renderings_project(request, slug, Permission.REVIEW), RelabelForm(request.POST)
    sent = cleaned(form)
    outcome = faults.relabel(
        project=project,
        reviewer=people.signed_in(request),
        ticked=form.ticked(),
        label=sent["label"],
        source=sent["source"],
        note=sent["note"],
    )
    report_outcome(request, form, outcome, sent["label"])
    return back(request)
