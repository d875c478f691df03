"""What a service raises when it will not do as asked. Page, API and command each show the message."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.management.base import BaseCommand, CommandError
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme


class Refused(Exception):
    """The message is written for the person who asked."""

    status = 400


class NotAllowed(Refused):
    status = 403


class Conflict(Refused):
    status = 409


class TooLarge(Refused):
    status = 413


def cleaned(form: Form) -> dict[str, Any]:
    """The data of a form that has no page of its own to show its errors on."""
    if not form.is_valid():
        raise Refused(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return form.cleaned_data


def back(request: HttpRequest) -> HttpResponse:
    """Return to the page that sent this form."""
    origin = request.headers.get("Referer", "")
    ours = url_has_allowed_host_and_scheme(origin, {request.get_host()})
    return HttpResponseRedirect(origin if ours else reverse("home"))


class RefusalsAsMessages:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refused):
            return None
        messages.error(request, str(exception))
        return back(request)


class ProductCommand(BaseCommand):
    """A command that ends with one line, not a traceback, when it is refused."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (Refused, OSError) as error:
            raise CommandError(str(error)) from error
