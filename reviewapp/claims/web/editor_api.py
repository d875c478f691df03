"""The API calls behind the review screen."""

import uuid
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from ml.segments import damage
from ml.segments.arrays import Segmentation
from ml.segments.masks import resize
from reviewapp.accounts import people
from reviewapp.base.api import validated
from reviewapp.base.refusals import Refused
from reviewapp.claims.models import Layer
from reviewapp.claims.services import annotations, class_changes, classes, readings, rle
from reviewapp.claims.web import pictures
from reviewapp.images.api import PRIVATE_CACHE
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects.access import project_for, require
from reviewapp.projects.models import Item, Permission
from reviewapp.review import blinding, predictions
from reviewapp.teams import settling

TAGS = ["claims"]
MAX_WAITING_CLICKS = 20
MAX_WAITING_PHOTOS = 6
OPINIONS = ("first-opinion", "second-opinion")
_NO_SEGMENTS: dict[str, Any] = {"segments": None, "table": [], "heat": {}}
STARTED = inline_serializer("Started", {"id": serializers.IntegerField(), "url": serializers.CharField()})


def _shares(length: int, **options: Any) -> serializers.ListField:
    share = serializers.FloatField(min_value=0, max_value=1)
    return serializers.ListField(child=share, min_length=length, max_length=length, **options)


class PromptSerializer(serializers.Serializer):
    points = serializers.ListField(
        child=_shares(3), max_length=50, default=list, help_text="[x, y, inside] with x and y from 0 to 1."
    )
    box = _shares(4, allow_null=True, default=None)


class ViewSerializer(serializers.Serializer):
    overrule = serializers.BooleanField(
        default=False, help_text="With the saved masks, even if you hold the photo for a second opinion."
    )
    blind = serializers.BooleanField(
        default=False, help_text="For an audit: without the model's damage, its doubts and the unexpected."
    )


def _photo(request: Request, slug: str, item_id: int, may: Permission) -> Item:
    project = project_for(request.user, slug, may=may, kind="claims")
    return get_object_or_404(
        project.items.select_related("image", "decision", "prediction__version"), pk=item_id
    )


@extend_schema(
    summary="A photo's segments and saved masks",
    description="Masks are runs of value and length, row by row. 0 is background, 255 not reviewed.",
    tags=TAGS,
    parameters=[ViewSerializer],
    responses=dict,
)
@api_view(["GET"])
def masks(request: Request, slug: str, item_id: int) -> Response:
    item = _photo(request, slug, item_id, Permission.SEE)
    asked = validated(ViewSerializer, request.query_params)
    if not asked["overrule"]:
        blinding.hide_labels([item], request.user)
    size, prediction, blind = rle.editing_size(item.image), predictions.of(item), asked["blind"]
    changes, categories = class_changes.of(item.project_id), classes.of(item.project)
    predicted, content = readings.layers(prediction, changes), annotations.of(item, changes)
    if blind:
        predicted.pop(Layer.DAMAGE, None)

    def layer(name: str) -> dict[str, Any]:
        saved = annotations.mask(content, name, size)
        return {
            **(_segments(item, name, predicted[name], blind=blind) if name in predicted else _NO_SEGMENTS),
            "learned": readings.learned(item.prediction, name, changes) if name in predicted else None,
            "saved": None if saved is None else rle.encode(saved),
        }

    return Response(
        {
            "revision": item.revision,
            "width": size[0],
            "height": size[1],
            "threshold": prediction.version.thresholds["doubtful"] if prediction else 0.5,
            "min_area": damage.MIN_AREA,
            "blind": blind and readings.is_read(prediction),
            "classes": {
                name: [
                    {"value": c.value, "name": c.name, "retired": c.retired, "colour": c.shown_colour}
                    for c in categories
                    if c.layer == name and c.value
                ]
                for name in Layer.values
            },
            "class_changes": changes.steps,
            "layers": {name: layer(name) for name in Layer.values},
            "unexpected": None if blind else _unexpected(item, size),
        }
    )


def _picture(item: Item, layer: str, name: str) -> str:
    stamp = {"of": f"{item.prediction.version_id}.{item.revision}"}
    return reverse("claims:heat", args=[item.project.slug, item.pk, layer, name], query=stamp)


def _segments(item: Item, layer: str, found: Segmentation, *, blind: bool) -> dict[str, Any]:
    """With `blind`, only outlines to start from: nothing tells which of them the model doubts."""
    uncertainty = found.uncertainty.astype(float).round(3).tolist()
    columns = {
        "class": (found.corrected if blind else found.classes).tolist(),
        "uncertainty": [None] * len(uncertainty) if blind else uncertainty,
        "corrected": found.corrected.tolist(),
        "removed": found.removed.tolist(),
        "likely": found.likely.tolist(),
    }
    return {
        "segments": rle.encode(resize(found.ids, rle.editing_size(item.image))),
        "table": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
        "heat": {} if blind else {measure: _picture(item, layer, measure) for measure in found.measures},
    }


def _unexpected(item: Item, size: tuple[int, int]) -> dict[str, Any] | None:
    if (found := readings.unexpected(predictions.of(item))) is None:
        return None
    return {
        "regions": rle.encode(resize(found.regions, size)),
        "scores": found.scores.astype(float).round(3).tolist(),
        "heat": _picture(item, readings.UNEXPECTED, "heat"),
        "imagined": None if found.imagined is None else _picture(item, readings.UNEXPECTED, "imagined"),
    }


@extend_schema(
    summary="One of a layer's heat maps, or what the GAN imagined",
    description="For admins, `first-opinion` and `second-opinion` draw the two sides of a disagreement.",
    operation_id="measure_retrieve",
    tags=TAGS,
    responses={(200, "image/jpeg"): bytes},
)
@api_view(["GET"])
def heat(request: Request, slug: str, item_id: int, layer: str, measure: str) -> HttpResponse:
    item = _photo(request, slug, item_id, Permission.SEE)
    if measure in OPINIONS and layer in Layer.values:
        return HttpResponse(
            _opinion(item, layer, measure), content_type="image/jpeg", headers=pictures.NO_CACHE
        )
    jpeg = readings.pictures(predictions.of(item), layer).get(measure)
    if jpeg is None:
        raise Http404
    return HttpResponse(jpeg.tobytes(), content_type="image/jpeg", headers=PRIVATE_CACHE)


def _opinion(item: Item, layer: str, which: str) -> bytes:
    require(item.project, Permission.MANAGE)
    draw = get_object_or_404(settling.disputes(item.project), item=item)
    assert draw.first is not None
    assert draw.second is not None
    own, other = (draw.first, draw.second) if which == OPINIONS[0] else (draw.second, draw.first)
    changes = class_changes.of(item.project_id)
    return pictures.compared(
        item, layer, *(annotations.current(each.content, changes) for each in (own, other))
    )


def _start(request: Request, item: Item, *, kind: str, subject: str, keep: int, **arguments: Any) -> Response:
    """Someone who clicks or pages faster than the model wants only the newest answers."""
    user, project = people.signed_in(request), item.project
    job = job_queue.request(
        project=project,
        kind=kind,
        subject=subject,
        arguments={"item": item.pk, **arguments},
        user=user,
        join_running=True,
    )
    waiting = project.jobs.filter(kind=kind, requested_by=user, state=Job.State.QUEUED)
    for overtaken in waiting.order_by("-pk")[keep:]:
        job_queue.cancel(job=overtaken)
    return Response({"id": job.pk, "url": reverse("api:job", args=[project.slug, job.pk])}, status=202)


@extend_schema(
    summary="Turn clicks or a box into a mask", tags=TAGS, request=PromptSerializer, responses={202: STARTED}
)
@api_view(["POST"])
def outline(request: Request, slug: str, item_id: int) -> Response:
    item = _photo(request, slug, item_id, Permission.REVIEW)
    prompt = validated(PromptSerializer, request.data)
    if not any(inside for _, _, inside in prompt["points"]) and not prompt["box"]:
        raise Refused("Give at least one point inside, or a box.")
    prompt["points"] = [[x, y, bool(inside)] for x, y, inside in prompt["points"]]
    return _start(request, item, kind="outline", subject=uuid.uuid4().hex, keep=MAX_WAITING_CLICKS, **prompt)


@extend_schema(summary="Get a photo ready for clicks", tags=TAGS, request=None, responses={202: STARTED})
@api_view(["POST"])
def prepare(request: Request, slug: str, item_id: int) -> Response:
    item = _photo(request, slug, item_id, Permission.REVIEW)
    return _start(request, item, kind="prepare", subject=str(item.pk), keep=MAX_WAITING_PHOTOS)
