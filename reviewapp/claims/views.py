"""The claims list, a claim's page, the review screen, and the classes."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from reviewapp import paging
from reviewapp.accounts import people
from reviewapp.claims import casework, classes, pictures, searching
from reviewapp.claims.forms import ClassForm, CloseForm, NewClassForm, SearchForm
from reviewapp.claims.models import Layer, OnnxFile, Reason
from reviewapp.projects.access import May, project_for
from reviewapp.projects.cards import card
from reviewapp.projects.models import Item, Project
from reviewapp.refusals import cleaned
from reviewapp.review.decisions import MAX_NOTE
from reviewapp.training.models import OPEN, Job


def claims_project(request: HttpRequest, slug: str, may: May) -> Project:
    return project_for(request.user, slug, may=may, kind="claims")


def claims(request: HttpRequest, slug: str) -> HttpResponse:
    project, form = claims_project(request, slug, May.SEE), SearchForm(request.GET)
    form.is_valid()
    asked = {name: value for name, value in form.cleaned_data.items() if value}
    page = paging.newest_first(request, searching.matching(project, **asked))
    found = searching.whole(page["rows"])
    photos = Item.objects.filter(group__in=[claim.group_id for claim in found]).values("group")
    counts = {
        row["group"]: row for row in photos.annotate(all=Count("pk"), seen=Count("pk", filter=~Q(label="")))
    }
    context = {
        "project": project,
        "form": form,
        "rows": [(claim, counts.get(claim.group_id)) for claim in found],
        "next": page["next"],
        "filtered": bool(asked),
    }
    return render(request, "claims/claims.html", context)


def claim(
    request: HttpRequest, slug: str, claim_id: int, template: str = "claims/claim.html"
) -> HttpResponse:
    project = claims_project(request, slug, May.SEE)
    found = get_object_or_404(project.claims.select_related("group", "routed_by"), pk=claim_id)
    photos = casework.photos(found)
    scoring = project.jobs.filter(kind=Job.Kind.SCORE, state__in=OPEN)
    context = {
        "project": project,
        "claim": found,
        "photos": photos,
        "parts": casework.parts(found, photos),
        "closings": found.closings.select_related("reviewer").order_by("-pk"),
        "unreviewed": sum(not photo.label for photo in photos),
        "processing": found.reason == Reason.UNPROCESSED and scoring.exists(),
    }
    if getattr(request, "htmx", False):
        return HttpResponse(status=204) if context["processing"] else HttpResponseClientRefresh()
    return render(request, template, context)


@require_POST
def close(request: HttpRequest, slug: str, claim_id: int) -> HttpResponse:
    project = claims_project(request, slug, May.REVIEW)
    get_object_or_404(project.claims, pk=claim_id)
    sent = cleaned(CloseForm(request.POST))
    closed = casework.close(project=project, claim_id=claim_id, reviewer=people.signed_in(request), **sent)
    messages.success(request, f"{closed}: {closed.get_outcome_display().lower()}.")
    return redirect(f"{reverse('claims:claims', args=[slug])}?status=open")


def marked_photo(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    items = claims_project(request, slug, May.SEE).items.select_related("image", "decision", "prediction")
    picture = pictures.marked(get_object_or_404(items, pk=item_id))
    return HttpResponse(picture, content_type="image/jpeg", headers={"Cache-Control": "private, no-cache"})


def review(request: HttpRequest, slug: str) -> HttpResponse:
    project, shown = claims_project(request, slug, May.REVIEW), None
    if (wanted := request.GET.get("claim", "")).isdecimal():
        found = get_object_or_404(project.claims, pk=int(wanted[:18]))
        shown = {
            "reference": found.group.name,
            "url": reverse("claims:claim", args=[slug, found.pk]),
            "photos": [card(project, photo) for photo in casework.photos(found)],
        }
    return render(request, "claims/review.html", {"project": project, "claim": shown, "max_note": MAX_NOTE})


def all_classes(request: HttpRequest, slug: str) -> HttpResponse:
    project = claims_project(request, slug, May.MANAGE)
    if request.method == "POST":
        classes.add(project=project, **cleaned(NewClassForm(request.POST)))
        return redirect("claims:classes", slug)
    listed = [category for category in classes.in_order(project) if category.value]
    context = {
        "project": project,
        "layers": [(layer, [c for c in listed if c.layer == layer]) for layer in Layer],
        "onnx": OnnxFile.objects.filter(project=project).first(),
    }
    return render(request, "claims/classes.html", context)


@require_POST
def edit_class(request: HttpRequest, slug: str, category_id: int) -> HttpResponse:
    category = get_object_or_404(claims_project(request, slug, May.MANAGE).categories, pk=category_id)
    classes.edit(category=category, **cleaned(ClassForm(request.POST)))
    messages.success(request, "Saved.")
    return redirect("claims:classes", slug)
