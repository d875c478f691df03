from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_POST

from reviewapp.accounts import people
from reviewapp.projects import listing
from reviewapp.projects.access import May, project_for
from reviewapp.projects.cards import card
from reviewapp.projects.models import Project
from reviewapp.refusals import back, cleaned
from reviewapp.renderings import progress
from reviewapp.renderings.forms import GalleryForm, RelabelForm, ViewForm
from reviewapp.review import decisions
from reviewapp.review.models import Source

PAGE = 60


def renderings_project(request: HttpRequest, slug: str, may: May) -> Project:
    return project_for(request.user, slug, may=may, kind="renderings")


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    context = {"project": project, "car_models": progress.by_car_model(project).items()}
    return render(request, "renderings/overview.html", context)


@ensure_csrf_cookie
def label(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.REVIEW)
    context = {"project": project, "form": ViewForm(project, request.GET), "max_note": decisions.MAX_NOTE}
    return render(request, "renderings/label.html", context)


def gallery(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.SEE)
    form = GalleryForm(project, request.GET)
    form.is_valid()
    asked = {name: value for name, value in form.cleaned_data.items() if value}
    order = asked.pop("order", "file")
    items = listing.filtered(project, **asked)
    page = listing.page(project, items, order=order, after=request.GET.get("after", ""), size=PAGE)
    context = {
        "project": project,
        "form": form,
        "cards": [card(project, item) for item in page.items],
        "next": page.next,
        "by_prediction": order != "file",
        "filters": urlencode(asked),
    }
    return render(request, "renderings/gallery.html", context)


def tell(request: HttpRequest, outcome: decisions.Outcome, label: str) -> None:
    if outcome.labelled:
        messages.success(request, f"{len(outcome.labelled):,} labelled {label}.")
    for paths, why in (
        (outcome.theirs, "someone else labelled them, and only an admin can change that"),
        (outcome.replaced, "a newer image has arrived since this page was loaded"),
    ):
        if paths:
            messages.error(request, f"{len(paths):,} left as they were, such as {paths[0]}: {why}.")


@require_POST
def relabel(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, May.REVIEW)
    sent = cleaned(RelabelForm(request.POST))
    outcome = decisions.record_many(
        project=project,
        reviewer=people.signed_in(request),
        revisions=sent["items"],
        label=sent["label"],
        source=Source.CHOSEN,
    )
    tell(request, outcome, sent["label"])
    return back(request)
