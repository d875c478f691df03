"""Claims, for other systems."""

import tempfile
from collections.abc import Callable
from io import TextIOWrapper
from typing import Any

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view, throttle_classes
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people, throttling
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base.api import validated
from reviewapp.claims.io import exporting
from reviewapp.claims.io.exporting import SOURCES
from reviewapp.claims.models import Claim, Outcome
from reviewapp.claims.services import (
    claim_state,
    closings,
    findings,
    missing_files,
    references,
    segmenters,
    submitting,
)
from reviewapp.claims.web.editor_api import TAGS
from reviewapp.claims.web.views import claims_project
from reviewapp.projects.models import Permission
from reviewapp.review import blinding
from reviewapp.review.cards import ItemSerializer, card


class PartSerializer(serializers.Serializer):
    part = serializers.CharField(allow_null=True, help_text="Null for damage on no known part.")
    damage = serializers.ListField(child=serializers.CharField())
    confirmed_damage = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Those kinds that a person has confirmed."
    )
    share_of_part = serializers.FloatField(allow_null=True)
    share_of_photo = serializers.FloatField()
    confidence = serializers.FloatField()
    reviewed = serializers.BooleanField(help_text="Whether a person has confirmed all that the row says.")
    photos = serializers.ListField(child=serializers.CharField())


class ClaimSummarySerializer(serializers.Serializer):
    id = serializers.IntegerField(source="pk")
    reference = serializers.CharField(source="group.name")
    status = serializers.SerializerMethodField(help_text=", ".join(claim_state.STATUSES))
    route = serializers.CharField()
    reason = serializers.SerializerMethodField()
    round = serializers.IntegerField(help_text="Goes up whenever the photos change.")
    created_at = serializers.DateTimeField()

    def get_status(self, claim: Claim) -> str:
        return claim_state.status(claim)

    def get_reason(self, claim: Claim) -> dict[str, str]:
        return {"code": claim.reason, "message": claim.get_reason_display()}


class ClaimSerializer(ClaimSummarySerializer):
    damaged_parts = PartSerializer(many=True)
    photos = ItemSerializer(many=True)
    unreadable = serializers.ListField(child=serializers.CharField())
    note = serializers.CharField()
    closing = serializers.IntegerField(allow_null=True, help_text="The id of the closing that stands.")
    etag = serializers.CharField(help_text="Changes with the photos, their reviews and the closing.")


class NewClaimSerializer(serializers.Serializer):
    reference = serializers.CharField(max_length=references.MAX_REFERENCE)
    photos = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)

    def validate_reference(self, reference: str) -> str:
        if not references.is_valid(reference := references.normalised(reference)):
            raise serializers.ValidationError(f"A {references.RULE}.")
        return reference


class SearchSerializer(serializers.Serializer):
    reference = serializers.CharField(default="", allow_blank=True, help_text="Any part of it.")
    status = serializers.ChoiceField(list(claim_state.STATUSES), default="", allow_blank=True)
    before = serializers.IntegerField(min_value=1, max_value=2**63 - 1, default=2**63 - 1, help_text="An id.")


class CloseSerializer(serializers.Serializer):
    outcome = serializers.ChoiceField(Outcome.values)
    note = serializers.CharField(max_length=2000, default="", allow_blank=True)
    round = serializers.IntegerField(default=None, allow_null=True, help_text="Refused if no longer current.")
    etag = serializers.CharField(default="", allow_blank=True, help_text="Refused if no longer current.")


class UndoClosingSerializer(serializers.Serializer):
    closing = serializers.IntegerField(min_value=1, max_value=2**63 - 1)


class DismissSerializer(serializers.Serializer):
    file = serializers.CharField(trim_whitespace=False, help_text="One of the claim's `unreadable`.")


class SourceSerializer(serializers.Serializer):
    source = serializers.ChoiceField(SOURCES, default="reviewed")  # type: ignore[assignment]


class OnnxSerializer(serializers.Serializer):
    file = serializers.FileField(max_length=255)
    etag = serializers.CharField(default="", allow_blank=True, help_text="Of the file that it is to replace.")


def _details(request: Request, claim: Claim) -> dict[str, Any]:
    photos, closing = claim_state.photos(claim), closings.current(claim)
    parts = claim_state.parts(claim, photos)
    etag = closings.etag(claim, photos, parts)
    if blinding.hide_labels(photos, request.user):
        parts = findings.damaged_parts(claim.project, photos)
    return {
        **ClaimSummarySerializer(claim).data,
        "damaged_parts": parts,
        "photos": [card(claim.project, photo) for photo in photos],
        "unreadable": claim.unreadable,
        "note": closing.note if closing else "",
        "closing": closing and closing.pk,
        "etag": etag,
    }


def _act(
    request: Request,
    slug: str,
    claim_id: int,
    service: Callable[..., Claim],
    body: type[serializers.Serializer],
) -> Response:
    project = claims_project(request, slug, Permission.REVIEW)
    get_object_or_404(project.claims, pk=claim_id)
    sent = validated(body, request.data)
    changed = service(project=project, claim_id=claim_id, reviewer=people.signed_in(request), **sent)
    return Response(_details(request, changed))


@extend_schema(
    methods=["GET"],
    summary="Find claims, a hundred at a time, newest first",
    parameters=[SearchSerializer],
    responses=ClaimSummarySerializer(many=True),
)
@extend_schema(
    methods=["POST"],
    summary="Open a claim, or add photos to it",
    request={"multipart/form-data": NewClaimSerializer},
    responses={201: ClaimSerializer},
)
@extend_schema(tags=TAGS)
@api_view(["GET", "POST"])
@throttle_classes([throttling.Uploads])
def claims(request: Request, slug: str) -> Response:
    if request.method == "GET":
        project = claims_project(request, slug, Permission.SEE)
        asked = validated(SearchSerializer, request.query_params)
        before = asked.pop("before")
        found = claim_state.full_rows(claim_state.search(project, **asked).filter(pk__lt=before)[:100])
        return Response(ClaimSummarySerializer(found, many=True).data)
    project = claims_project(request, slug, Permission.SUBMIT)
    sent = validated(NewClaimSerializer, request.data)
    claim, report = submitting.submit(project=project, reference=sent["reference"], files=sent["photos"])
    page = reverse("claims:claim", args=[slug, claim.pk])
    return Response(
        {**_details(request, claim), "problems": report.as_json()["problems"], "url": page}, status=201
    )


@extend_schema(summary="A claim's route, damaged parts and photos", tags=TAGS, responses=ClaimSerializer)
@api_view(["GET"])
def claim(request: Request, slug: str, claim_id: int) -> Response:
    project = claims_project(request, slug, Permission.SEE)
    return Response(_details(request, get_object_or_404(project.claims, pk=claim_id)))


@extend_schema(
    summary="Accept, ask for more photos, or escalate",
    tags=TAGS,
    request=CloseSerializer,
    responses=ClaimSerializer,
)
@api_view(["POST"])
def close(request: Request, slug: str, claim_id: int) -> Response:
    return _act(request, slug, claim_id, closings.close, CloseSerializer)


@extend_schema(
    summary="Take a closing back", tags=TAGS, request=UndoClosingSerializer, responses=ClaimSerializer
)
@api_view(["POST"])
def undo(request: Request, slug: str, claim_id: int) -> Response:
    return _act(request, slug, claim_id, closings.undo, UndoClosingSerializer)


@extend_schema(
    summary="Go on without a file that could not be read",
    tags=TAGS,
    request=DismissSerializer,
    responses=ClaimSerializer,
)
@api_view(["POST"])
def dismiss(request: Request, slug: str, claim_id: int) -> Response:
    return _act(request, slug, claim_id, missing_files.dismiss, DismissSerializer)


@extend_schema(summary="All masks as COCO", tags=TAGS, parameters=[SourceSerializer], responses=dict)
@api_view(["GET"])
def coco(request: Request, slug: str) -> FileResponse:
    project = claims_project(request, slug, Permission.SEE)
    source = validated(SourceSerializer, request.query_params)["source"]
    exporting.require_any(project, source)
    text = TextIOWrapper(tempfile.TemporaryFile(), encoding="utf-8")  # noqa: SIM115  The response closes it.
    exporting.write_coco(project, text, source)
    # Only here, since a view that has to wait for its turn at large masks is run again.
    entries.record(AuditAction.EXPORT, "As coco", by=request.user, project=project)
    file = text.detach()
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{slug}-{source}.json")


@extend_schema(
    summary="Use your own ONNX part segmenter, and retrain",
    tags=TAGS,
    request={"multipart/form-data": OnnxSerializer},
    responses={202: inline_serializer("Page", {"url": serializers.CharField()})},
)
@api_view(["POST"])
def onnx(request: Request, slug: str) -> Response:
    project = claims_project(request, slug, Permission.MANAGE)
    segmenters.use_onnx(
        project=project, by=people.signed_in(request), **validated(OnnxSerializer, request.data)
    )
    return Response({"url": reverse("models", args=[slug])}, status=202)
