"""What every request and page is held to: limits on requests, and a Content-Security-Policy."""

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from reviewapp.base.api import MAX_REQUEST_BYTES

# Swagger UI draws its icons from data: addresses.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# A chart carries its styles inside it.
CHART_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class ContentSecurityPolicyMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        is_chart = response.get("Content-Type") == "image/svg+xml"
        response["Content-Security-Policy"] = CHART_POLICY if is_chart else POLICY
        return response


class RequestLimitsMiddleware(MiddlewareMixin):
    """For requests that do not come through `Handler`, which asks `refusal` before it reads a body."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        return refusal(request)


def refusal(request: HttpRequest) -> HttpResponse | None:
    """The answer to a wrong host name or an oversized body, from the headers alone."""
    try:
        request.get_host()
    except DisallowedHost:
        advice = "This host name is not in WALKAROUND_HOSTS. Whoever runs Walkaround can add it."
        return HttpResponse(advice, status=400, content_type="text/plain")
    limit = MAX_REQUEST_BYTES if is_upload(request) else settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if announced_length(request) > limit:
        return JsonResponse({"detail": f"This request can have at most {limit:,} bytes."}, status=413)
    if "chunked" in request.META.get("HTTP_TRANSFER_ENCODING", "").lower():
        # The limits go by that header, and without it the API would take the body for empty.
        return JsonResponse({"detail": "Send the body with a Content-Length header."}, status=411)
    return None


def is_upload(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") and request.content_type == "multipart/form-data"


def announced_length(request: HttpRequest) -> int:
    length = request.META.get("CONTENT_LENGTH", "")
    return int(length) if length.isdecimal() else 0
