"""Verifications and vehicles, for other systems."""

import math
from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, throttle_classes
from rest_framework.request import Request
from rest_framework.response import Response

from ml.vehicles.reasons import REVIEW
from reviewapp.accounts import people, throttling
from reviewapp.base.api import validated
from reviewapp.images import files
from reviewapp.jobs.registry import Priority
from reviewapp.projects.models import Permission, Project
from reviewapp.review import blinding
from reviewapp.review.models import Lease
from reviewapp.vehicles.models import VERDICTS, Vehicle, Verification
from reviewapp.vehicles.services import links, registry, submitting, translations, verdicts
from reviewapp.vehicles.services.fields import Name, Plate
from reviewapp.vehicles.web import long_polling
from reviewapp.vehicles.web.views import vehicles_project

TAGS = ["vehicles"]
PAGE = 500
# Stands in for the results of the checks while the caller is auditing the photo.
BLINDED: dict[str, Any] = {
    "verdict": REVIEW,
    "reasons": [],
    "plate": None,
    "similarity": None,
    "decided_by": None,
    "checks": {},
}


class LanguageSerializer(serializers.Serializer):
    language = Name(max_length=20, help_text="Of the messages. Default: the Accept-Language header.")


class WaitSerializer(LanguageSerializer):
    wait = serializers.FloatField(
        min_value=0,
        default=0,
        help_text=f"Seconds to wait for the checks, {long_polling.MAX_SECONDS} at most.",
    )


class CursorSerializer(LanguageSerializer):
    since = serializers.IntegerField(
        min_value=0, max_value=2**63 - 1, default=0, help_text="The last `next`."
    )


class KeyHeaderSerializer(serializers.Serializer):
    idempotency_key = Name(help_text="Or the Idempotency-Key header.")


class NewVerificationSerializer(KeyHeaderSerializer):
    photo = serializers.FileField(allow_empty_file=True)
    reference = serializers.FileField(
        allow_empty_file=True, default=None, allow_null=True, help_text="For this verification only."
    )
    plate = Plate(help_text="As the driver declared it.")
    vehicle = Name(help_text="Your id for it. One that is new here has no reference yet.")
    driver = Name(help_text="Your id. Default: the vehicle's.")


class ReasonSerializer(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField(help_text="For the driver.")


class VerificationSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    status = serializers.ChoiceField(["pending", "done"])
    verdict = serializers.CharField(allow_null=True, help_text="approved, retake, review or rejected")
    reasons = ReasonSerializer(many=True)
    plate = serializers.CharField(allow_null=True, help_text="As it was read.")
    similarity = serializers.FloatField(allow_null=True, help_text="Of the two cars, by appearance alone.")
    decided_by = serializers.CharField(allow_null=True, help_text="checks or person")
    corrected_plate = serializers.CharField(allow_null=True, help_text="As a moderator typed it.")
    vehicle = serializers.CharField(allow_null=True)
    driver = serializers.CharField(allow_null=True)
    idempotency_key = serializers.CharField(allow_null=True)
    checks = serializers.DictField(help_text="Each check's outcome, codes and evidence.")
    created_at = serializers.DateTimeField()
    url = serializers.CharField(help_text="Its page.")


class ChangesSerializer(serializers.Serializer):
    results = VerificationSerializer(many=True)
    next = serializers.IntegerField(help_text="Keep it, and send it as `since` next time.")


class VehicleSearchSerializer(serializers.Serializer):
    search = Name(help_text="A whole vehicle id, driver id or plate.")
    after = serializers.IntegerField(min_value=0, max_value=2**63 - 1, default=0, help_text="The last `id`.")


class VehicleSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    vehicle = serializers.CharField(source="external_id")
    driver = serializers.CharField()
    plate = serializers.CharField()
    make_model = serializers.CharField()
    reference_url = serializers.SerializerMethodField()

    def get_reference_url(self, vehicle: Vehicle) -> str | None:
        return files.url(vehicle.project, vehicle.reference.image.sha256) if vehicle.reference else None


class NewLinkSerializer(LanguageSerializer):
    vehicle = Name(required=True)
    driver = Name()
    plate = Plate()
    hours = serializers.FloatField(min_value=0.01, max_value=links.MAX_HOURS, default=links.HOURS)

    def validate_hours(self, hours: float) -> float:
        if math.isnan(hours):
            raise serializers.ValidationError("A number is needed.")
        return hours


class LinkSerializer(serializers.Serializer):
    url = serializers.URLField()
    expires_at = serializers.DateTimeField()


def _shown(project: Project, verification: Verification, words: dict[str, str]) -> dict[str, Any]:
    item = verification.item
    details = item.decision.content if item.decision and item.label in VERDICTS else None
    return {
        "id": verification.pk,
        "status": "done" if verification.verdict else "pending",
        "verdict": verification.verdict or None,
        "reasons": [{"code": code, "message": words[code]} for code in verdicts.current_codes(verification)],
        "plate": verification.plate or None,
        "similarity": verification.similarity,
        "decided_by": "person" if details else "checks" if verification.verdict in VERDICTS else None,
        "corrected_plate": (details and details["plate"]) or None,
        "vehicle": verification.vehicle and verification.vehicle.external_id,
        "driver": verification.driver or None,
        "idempotency_key": verification.key or None,
        "checks": verification.checks,
        "created_at": verification.created_at,
        "url": reverse("vehicles:verification", args=[project.slug, verification.pk]),
    }


def _words(request: Request, asked: dict[str, Any]) -> dict[str, str]:
    return translations.in_language(translations.language(request, asked["language"]))


def _answer(request: Request, project: Project, pk: int, asked: dict[str, Any], *, done: int) -> Response:
    if asked["wait"]:
        submitting.awaited(project, pk)
    long_polling.until_checked(pk, asked["wait"])
    found = get_object_or_404(verdicts.listed(project), pk=pk)
    if found.item.label and blinding.hide_labels([found.item], request.user):
        found.verdict = found.answer
    shown = _shown(project, found, _words(request, asked))
    if found.is_blind and _is_leased_to_caller(request, found):
        shown |= BLINDED
    return Response(shown, status=done if found.verdict else 202)


def _is_leased_to_caller(request: Request, found: Verification) -> bool:
    """Whether the caller has been handed this photo to judge. Anyone else needs the answer for a driver."""
    user = people.signed_in(request)
    leased = Lease.objects.filter(item=found.pk, reviewer=user, expires_at__gt=timezone.now())
    return leased.exists() or blinding.leased([found.item]).filter(holder=user).exists()


@extend_schema(
    summary="Verify a photo",
    tags=TAGS,
    parameters=[WaitSerializer, OpenApiParameter("Idempotency-Key", location=OpenApiParameter.HEADER)],
    request={"multipart/form-data": NewVerificationSerializer},
    responses={201: VerificationSerializer, 202: VerificationSerializer},
)
@api_view(["POST"])
@throttle_classes([throttling.Uploads])
def verifications(request: Request, slug: str) -> Response:
    project = vehicles_project(request, slug, Permission.SUBMIT)
    asked = validated(WaitSerializer, request.query_params)
    submitting.refuse_oversized(request, photos=2)
    sent = validated(NewVerificationSerializer, request.data)
    header = validated(KeyHeaderSerializer, {"idempotency_key": request.headers.get("Idempotency-Key", "")})
    key = sent.pop("idempotency_key") or header["idempotency_key"]
    for name in ("photo", "reference"):
        sent[name] = None if sent[name] is None else submitting.received(sent[name], name)
    priority = Priority.AWAITED if asked["wait"] else Priority.NORMAL
    made = submitting.submit(project=project, key=key, priority=priority, **sent)
    return _answer(request, project, made.pk, asked, done=201)


@extend_schema(
    summary="A verification as it stands",
    tags=TAGS,
    parameters=[WaitSerializer],
    responses={200: VerificationSerializer, 202: VerificationSerializer},
)
@api_view(["GET"])
def verification(request: Request, slug: str, item_id: int) -> Response:
    project = vehicles_project(request, slug, Permission.SEE)
    get_object_or_404(project.verifications, pk=item_id)
    return _answer(request, project, item_id, validated(WaitSerializer, request.query_params), done=200)


@extend_schema(
    summary="Verifications whose verdict has changed, oldest change first",
    tags=TAGS,
    parameters=[CursorSerializer],
    responses=ChangesSerializer,
)
@api_view(["GET"])
def changes(request: Request, slug: str) -> Response:
    project = vehicles_project(request, slug, Permission.SEE)
    asked = validated(CursorSerializer, request.query_params)
    found = list(verdicts.listed(project).filter(change__gt=asked["since"]).order_by("change")[:PAGE])
    words = _words(request, asked)
    results = [_shown(project, each, words) for each in found]
    return Response({"results": results, "next": found[-1].change if found else asked["since"]})


@extend_schema(
    summary=f"Vehicles on file, {PAGE} at a time",
    tags=TAGS,
    parameters=[VehicleSearchSerializer],
    responses=VehicleSerializer(many=True),
)
@api_view(["GET"])
def vehicles(request: Request, slug: str) -> Response:
    project = vehicles_project(request, slug, Permission.SEE)
    asked = validated(VehicleSearchSerializer, request.query_params)
    found = registry.search(project, asked["search"]).filter(pk__gt=asked["after"]).order_by("pk")
    return Response(VehicleSerializer(found.select_related("reference__image")[:PAGE], many=True).data)


@extend_schema(
    summary="A link with which a driver sends one photo",
    tags=TAGS,
    request=NewLinkSerializer,
    responses={201: LinkSerializer},
)
@api_view(["POST"])
def capture_links(request: Request, slug: str) -> Response:
    project = vehicles_project(request, slug, Permission.SUBMIT)
    link, path = links.issue(project=project, **validated(NewLinkSerializer, request.data))
    return Response({"url": request.build_absolute_uri(path), "expires_at": link.expires_at}, status=201)
