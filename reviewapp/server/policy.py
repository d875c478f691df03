"""Pages run only our own scripts and styles, talk only to us, and cannot be framed."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

# Swagger UI draws its icons from data: addresses.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class ContentSecurityPolicy:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        # A chart carries its styles inside it.
        is_chart = response.get("Content-Type") == "image/svg+xml"
        response["Content-Security-Policy"] = (
            "default-src 'none'; style-src 'unsafe-inline'" if is_chart else POLICY
        )
        return response
