"""Turns refusals into the API's error responses.

It is apart from `api`, because importing DRF's views loads the parser that is defined there.
"""

from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFieldsSent, TooManyFilesSent
from rest_framework.response import Response
from rest_framework.views import exception_handler

from reviewapp.base.refusals import Refused, Stale, TooLarge, TooMany


def exception_response(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, TooManyFilesSent | TooManyFieldsSent):
        error = TooLarge(f"Send at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files a request, or a zip.")
    if isinstance(error, Stale):
        choices = {"overrule_with": error.overrule_with, "keep_with": error.keep_with}
        return Response({"detail": str(error), **choices}, status=error.status)
    if isinstance(error, TooMany):
        headers = {"Retry-After": str(error.retry_after_seconds)}
        return Response({"detail": str(error)}, status=error.status, headers=headers)
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, status=error.status)
    return exception_handler(error, context)
