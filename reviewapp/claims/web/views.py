"""The claims list, a claim's page, and the review screen."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.forms import Form
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from reviewapp.accounts import people
from reviewapp.base import paging
from reviewapp.base.refusals import cleaned
from reviewapp.claims.models import Claim, Closing, Reason
from reviewapp.claims.services import (
    annotations,
    claim_state,
    class_changes,
    closings,
    findings,
    missing_files,
)
from reviewapp.claims.web import pictures
from reviewapp.claims.web.forms import CloseForm, DismissForm, SearchForm, UndoForm
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Item, Permission, Project
from reviewapp.review import notes, predictions
from reviewapp.review.cards import card
from reviewapp.review.decisions import MAX_NOTE


def claims_project(request: HttpRequest, slug: str, may: Permission) -> Project:
    return project_for(request.user, slug, may=may, kind="claims")


def claims(request: HttpRequest, slug: str) -> HttpResponse:
    project, form = claims_project(request, slug, Permission.SEE), SearchForm(request.GET)
    form.is_valid()
    asked = {name: value for name, value in form.cleaned_data.items() if value}
    page = paging.newest_first(request, claim_state.search(project, **asked))
    found = claim_state.full_rows(page["rows"])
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
        "closing": _just_closed(request, project),
    }
    return render(request, "claims/claims.html", context)


def _just_closed(request: HttpRequest, project: Project) -> Closing | None:
    """The closing that led here, while its author can still take it back."""
    wanted = request.GET.get("closed", "")
    claim = project.claims.filter(pk=int(wanted[:18])).first() if wanted.isdecimal() else None
    closing = closings.current(claim) if claim else None
    return closing if closing and closing.reviewer == request.user else None


def claim(
    request: HttpRequest, slug: str, claim_id: int, template: str = "claims/claim.html"
) -> HttpResponse:
    project = claims_project(request, slug, Permission.SEE)
    found = get_object_or_404(project.claims.select_related("group", "routed_by"), pk=claim_id)
    scoring = project.jobs.filter(kind=Job.Kind.SCORE, state__in=OPEN)
    processing = found.reason == Reason.UNPROCESSED and scoring.exists()
    if getattr(request, "htmx", False):
        return HttpResponse(status=204) if processing else HttpResponseClientRefresh()
    photos, closing = claim_state.photos(found), closings.current(found)
    parts, hidden = claim_state.parts(found, photos), closings.hidden(found, photos)
    changes = class_changes.of(project.pk)
    noted, user = notes.by_item(photos), people.signed_in(request)
    history = list(found.closings.select_related("reviewer", "undone_by").order_by("-pk"))
    context = {
        "project": project,
        "claim": found,
        "photos": [(photo, noted[photo.pk]) for photo in photos],
        "parts": findings.damaged_parts(project, [p for p in photos if p not in hidden]) if hidden else parts,
        "hidden": hidden,
        "unchecked": closings.unchecked(found, photos),
        "unreviewed": sum(not annotations.is_complete(photo, changes) for photo in photos),
        "etag": closings.etag(found, photos, parts),
        "closing": closing,
        "may_undo": closing and closings.may_undo(project, closing, user),
        "closings": history,
        "note": history[0].note if history and history[0].undone_by == history[0].reviewer == user else "",
        "dismissals": found.dismissals.select_related("reviewer").order_by("-pk"),
        "processing": processing,
    }
    return render(request, template, context)


def _act(
    request: HttpRequest, slug: str, claim_id: int, service: Callable[..., Claim], form: type[Form]
) -> Claim:
    project = claims_project(request, slug, Permission.REVIEW)
    get_object_or_404(project.claims, pk=claim_id)
    sent = cleaned(form(request.POST))
    return service(project=project, claim_id=claim_id, reviewer=people.signed_in(request), **sent)


@require_POST
def close(request: HttpRequest, slug: str, claim_id: int) -> HttpResponse:
    _act(request, slug, claim_id, partial(closings.close, blind=True), CloseForm)
    return redirect(reverse("claims:claims", args=[slug], query={"status": "open", "closed": claim_id}))


@require_POST
def undo(request: HttpRequest, slug: str, claim_id: int) -> HttpResponse:
    _act(request, slug, claim_id, closings.undo, UndoForm)
    messages.success(request, "The closing is taken back.")
    return redirect("claims:claim", slug, claim_id)


@require_POST
def dismiss(request: HttpRequest, slug: str, claim_id: int) -> HttpResponse:
    _act(request, slug, claim_id, missing_files.dismiss, DismissForm)
    return redirect("claims:claim", slug, claim_id)


def marked_photo(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    items = claims_project(request, slug, Permission.SEE).items.select_related(
        "image", "decision", "prediction"
    )
    picture = pictures.marked(get_object_or_404(items, pk=item_id), blind="blind" in request.GET)
    return HttpResponse(picture, content_type="image/jpeg", headers=pictures.NO_CACHE)


def review(request: HttpRequest, slug: str) -> HttpResponse:
    """With `claim`, that claim's photos replace the queue's. With `cards` too, only they are sent."""
    project, shown = claims_project(request, slug, Permission.REVIEW), None
    if (wanted := request.GET.get("claim", "")).isdecimal():
        found = get_object_or_404(project.claims, pk=int(wanted[:18]))
        shown = {
            "reference": found.group.name,
            "url": reverse("claims:claim", args=[slug, found.pk]),
            "cards_url": reverse("claims:review", args=[slug], query={"claim": found.pk, "cards": 1}),
            "photos": _cards(project, claim_state.photos(found)),
        }
        if "cards" in request.GET:
            return JsonResponse(shown)
    return render(request, "claims/review.html", {"project": project, "claim": shown, "max_note": MAX_NOTE})


def _cards(project: Project, photos: Sequence[Item]) -> list[dict[str, Any]]:
    noted = notes.by_item(photos)
    return [
        {
            **card(project, photo, blind=findings.hidden_for_audit(photo)),
            "notes": noted[photo.pk],
            "scored_by": prediction.version_id if (prediction := predictions.of(photo)) else None,
        }
        for photo in photos
    ]
