"""The driver's page, and the call behind it."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, authentication_classes, permission_classes, throttle_classes
from rest_framework.request import Request
from rest_framework.response import Response

from ml.vehicles.reasons import RETAKE, REVIEW
from reviewapp.accounts import throttling
from reviewapp.base.api import validated
from reviewapp.vehicles.models import CaptureLink, Inspection
from reviewapp.vehicles.services import links, submitting, translations, verdicts
from reviewapp.vehicles.services.verdict_details import REASONS_BY_VERDICT
from reviewapp.vehicles.web import long_polling

WAIT_SECONDS = 10
# Any other verdict is a state by its own name.
STATES = {"": "checking", REVIEW: "received"}


class PhotoSerializer(serializers.Serializer):
    photo = serializers.FileField(allow_empty_file=True)


def _state(link: CaptureLink, words: dict[str, str]) -> dict[str, Any]:
    """Hints name only what a driver can fix. Naming the other failed checks would help a fraudster."""
    if link.last is None:
        return {"state": "ready", "hints": []}
    codes = verdicts.current_codes(link.last) if links.takes_photo(link) else []
    return {
        "state": STATES.get(link.last.verdict, link.last.verdict),
        "hints": [words[code] for code in codes if code in REASONS_BY_VERDICT[RETAKE]],
    }


def _link_or_404(secret: str) -> CaptureLink:
    if link := links.find(secret):
        return link
    raise Http404


@login_not_required
@never_cache
@require_GET
def page(request: HttpRequest, secret: str) -> HttpResponse:
    link = links.find(secret)
    language = translations.language(request, link.language if link else "")
    words = translations.in_language(language)
    context: dict[str, Any] = {"language": language, "words": words, "secret": secret}
    if link:
        reference = link.vehicle.reference
        seen = reference and Inspection.objects.filter(image=reference.image_id).only("facing").first()
        context |= {"start": _state(link, words), "facing": seen.facing if seen else ""}
    return render(request, "vehicles/capture.html", context, status=200 if link else 404)


@extend_schema(exclude=True)
@api_view(["GET", "POST"])
@authentication_classes([])
@permission_classes([])
@throttle_classes([throttling.UploadLinks])
def photo(request: Request, secret: str) -> Response:
    link = _link_or_404(secret)
    if request.method == "POST":
        submitting.refuse_oversized(request, photos=1)
        links.use(link, submitting.received(validated(PhotoSerializer, request.data)["photo"]))
    if link.last:
        long_polling.until_checked(link.last.pk, WAIT_SECONDS)
        link = _link_or_404(secret)
    words = translations.in_language(translations.language(request, link.language))
    return Response(_state(link, words), headers={"Cache-Control": "no-store"})
