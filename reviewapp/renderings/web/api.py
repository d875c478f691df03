"""The API calls that only renderings have."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import F, OuterRef, Value
from django.db.models.functions import JSONObject
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base.api import validated
from reviewapp.base.arrays import among
from reviewapp.base.refusals import Refused
from reviewapp.exports import text
from reviewapp.exports.api import download
from reviewapp.images.api import PRIVATE_CACHE
from reviewapp.projects.models import Permission, Scope
from reviewapp.renderings.models import DefectCluster
from reviewapp.renderings.services import fault_reports, faults, inbox, pictures
from reviewapp.renderings.services.grids import Ticked
from reviewapp.renderings.services.root_cause import MOST_COMPARED
from reviewapp.renderings.web.views import renderings_project
from reviewapp.review import blinding, decisions, listing
from reviewapp.review.bulk import MAX_AT_ONCE
from reviewapp.review.cards import ItemSerializer, card
from reviewapp.review.models import Prediction
from reviewapp.training import unchecked

TAGS = ["renderings"]
UNCHECKED = "Walkaround-Unchecked"


class SeenSerializer(serializers.Serializer):
    id = serializers.IntegerField(min_value=1, max_value=2**63 - 1)
    revision = serializers.IntegerField(min_value=1)
    etag = serializers.CharField(
        max_length=100, required=False, help_text="The item's. With it, a label that has changed gives 409."
    )


class ForwardedSerializer(SeenSerializer):
    file = serializers.CharField()
    odd = serializers.BooleanField()


class PileSerializer(serializers.Serializer):
    model = serializers.CharField()
    view = serializers.CharField()
    box = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    by_hand = serializers.BooleanField(help_text="Labelled defective, and not sorted into piles yet.")
    count = serializers.IntegerField(help_text="All that wait in it, however many `items` has.")
    items = ForwardedSerializer(many=True)


class InboxSerializer(serializers.Serializer):
    model = serializers.CharField(required=False)
    view = serializers.CharField(required=False)
    piles = serializers.IntegerField(
        min_value=1, max_value=10**9, default=None, help_text="Only the largest."
    )
    items = serializers.IntegerField(
        min_value=1,
        max_value=10**9,
        default=None,
        help_text="Only each pile's most typical. Once they are decided, the next follow.",
    )


class ConfirmSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=120, help_text="A known fault's name adds to that fault.")
    note = serializers.CharField(max_length=2000, default="", allow_blank=True)
    items = serializers.ListField(child=SeenSerializer(), min_length=1, max_length=MAX_AT_ONCE)
    overrule = serializers.CharField(max_length=100, default="", help_text="From a 409's `overrule_with`.")


class FaultSerializer(serializers.Serializer):
    id = serializers.IntegerField(source="fault.pk")
    model = serializers.CharField(source="fault.family")
    name = serializers.CharField(source="fault.name")
    note = serializers.CharField(source="fault.note")
    state = serializers.CharField(source="fault.state")
    configurations = serializers.IntegerField()
    renderings = serializers.SerializerMethodField(help_text="How many there are of each status.")
    causes = serializers.SerializerMethodField(
        help_text=f"Over-represented options in up to {MOST_COMPARED:,} random renderings; null without any."
    )

    def get_renderings(self, report: fault_reports.FaultReport) -> dict[str, int]:
        return {status.value: count for status, count in report.counts}

    def get_causes(self, report: fault_reports.FaultReport) -> list[dict[str, Any]] | None:
        found = fault_reports.suspects(report.fault).causes
        return None if found is None else list(map(asdict, found))


class FormatSerializer(serializers.Serializer):
    format = serializers.ChoiceField(list(text.CONTENT_TYPES), default="csv")


@extend_schema(
    summary="Forwarded defects, in piles",
    tags=TAGS,
    parameters=[
        InboxSerializer,
        OpenApiParameter(
            UNCHECKED,
            int,
            OpenApiParameter.HEADER,
            description="Sent only while the list is incomplete: how many images are not checked yet.",
            response=True,
        ),
    ],
    responses=PileSerializer(many=True),
)
@api_view(["GET"])
def piles(request: Request, slug: str) -> Response:
    project = renderings_project(request, slug, Permission.SEE)
    asked = validated(InboxSerializer, request.query_params)
    scopes = listing.scopes_of(project, asked.get("model"), asked.get("view"))
    largest = sorted(inbox.sizes(scopes), key=lambda size: -size.count)[: asked["piles"]]
    found = list(_piles(scopes, largest, asked["items"]))
    for member in (member for pile in found for member in pile["items"]):
        member["etag"] = decisions.etag_of(member.pop("decision"))
    behind = unchecked.by_scope(project)
    missing = unchecked.total(behind[scope.pk] for scope in scopes if scope.pk in behind)
    return Response(found, headers={} if missing.up_to_date else {UNCHECKED: str(missing.count)})


def _piles(scopes: list[Scope], sizes: list[inbox.ClusterSize], most: int | None) -> Iterator[dict[str, Any]]:
    member = JSONObject(
        id="item", revision="revision", file="item__path", odd="odd", decision="item__decision"
    )
    members = inbox.waiting(scopes).filter(pile=OuterRef("pk")).values(member=member)[:most]
    stored = DefectCluster.objects.filter(among(size.pk for size in sizes if not size.by_hand))
    clusters = {cluster.pk: cluster for cluster in stored.annotate(items=ArraySubquery(members))}
    by_id = {scope.pk: scope for scope in scopes}
    for size in sizes:
        if size.by_hand:
            scope, box = by_id[size.pk], None
            found = inbox.hand_found_items([scope])
            items = list(found.values("id", "revision", "decision", file=F("path"), odd=Value(True))[:most])
        elif cluster := clusters.get(size.pk):
            scope, box, items = by_id[cluster.scope_id], cluster.box, cluster.items
        else:
            continue  # A scoring has rebuilt the clusters since they were counted.
        where = {"box": box, "model": scope.family, "view": scope.name}
        yield {**where, "items": items, "by_hand": size.by_hand, "count": size.count}


@extend_schema(methods=["GET"], summary="Confirmed faults", responses=FaultSerializer(many=True))
@extend_schema(
    methods=["POST"], summary="Confirm a fault", request=ConfirmSerializer, responses={201: FaultSerializer}
)
@extend_schema(tags=TAGS)
@api_view(["GET", "POST"])
def all_faults(request: Request, slug: str) -> Response:
    if request.method == "GET":
        found = fault_reports.of(renderings_project(request, slug, Permission.SEE).faults.all())
        return Response(FaultSerializer(found, many=True).data)
    project = renderings_project(request, slug, Permission.REVIEW)
    sent = validated(ConfirmSerializer, request.data)
    items = sent.pop("items")
    revisions, seen = {i["id"]: i["revision"] for i in items}, {i["id"]: i.get("etag", "") for i in items}
    ticked = Ticked(revisions, seen, sent.pop("overrule"))
    fault, _ = faults.confirm(project=project, reviewer=people.signed_in(request), ticked=ticked, **sent)
    return Response(FaultSerializer(fault_reports.of(project.faults.filter(pk=fault.pk))[0]).data, status=201)


@extend_schema(
    summary="A fault's renderings, with their configurations' options",
    tags=TAGS,
    parameters=[FormatSerializer],
    responses={(200, "text/csv"): str, (200, "application/jsonl"): str},
)
@api_view(["GET"])
def export_fault(request: Request, slug: str, fault_id: int) -> StreamingHttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    fault = get_object_or_404(project.faults, pk=fault_id)
    format = validated(FormatSerializer, request.query_params)["format"]
    entries.record(
        AuditAction.EXPORT, f"Fault number {fault.pk}, as {format}", by=request.user, project=project
    )
    columns, rows = fault_reports.table(fault)
    return download(text.WRITERS[format](columns, rows), name=f"{slug}-fault-{fault_id}", format=format)


@extend_schema(
    summary="The other views of an item's configuration", tags=TAGS, responses=ItemSerializer(many=True)
)
@api_view(["GET"])
def other_views(request: Request, slug: str, item_id: int) -> Response:
    project = renderings_project(request, slug, Permission.SEE)
    others = get_object_or_404(project.items, pk=item_id).group.items.exclude(pk=item_id)
    shown = list(listing.with_relations(others).order_by("path")[:24])
    blinding.hide_labels(shown, request.user)
    return Response([card(project, item, blind=True) for item in shown])


@extend_schema(
    summary="Where the model sees a fault, to lay over the image",
    tags=TAGS,
    responses={(200, "image/png"): bytes},
)
@api_view(["GET"])
def heat(request: Request, slug: str, item_id: int) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    prediction = get_object_or_404(Prediction, project=project, item_id=item_id)
    png = pictures.overlay(bytes(prediction.heat))
    return HttpResponse(png, content_type="image/png", headers=PRIVATE_CACHE)


@extend_schema(
    summary="A close-up of part of an image",
    tags=TAGS,
    parameters=[OpenApiParameter("box", required=True, description="left,top,right,bottom, from 0 to 1")],
    responses={(200, "image/jpeg"): bytes},
)
@api_view(["GET"])
def close_up(request: Request, slug: str, sha256: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    get_object_or_404(project.images, sha256=sha256)
    jpeg = pictures.close_up(project, sha256, _box(request.query_params.get("box", "")))
    return HttpResponse(jpeg, content_type="image/jpeg", headers=PRIVATE_CACHE)


def _box(written: str) -> list[float]:
    with suppress(ValueError):
        left, top, right, bottom = box = [float(edge) for edge in written.split(",")]
        if 0 <= left <= right <= 1 and 0 <= top <= bottom <= 1:
            return box
    raise Refused("`box` is left,top,right,bottom, each from 0 to 1.")
