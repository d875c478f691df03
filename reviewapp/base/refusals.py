"""What a service raises when it will not do as asked. Page, API and command each show the message."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.core.management.base import BaseCommand, CommandError
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme


class Refused(Exception):
    """The message is written for the person who asked."""

    status = 400


class NotAllowed(Refused):
    status = 403


class Conflict(Refused):
    status = 409


class Stale(Conflict):
    """What the sender saw has changed since.

    To overrule the change, they send the request again with the fields of `overrule_with`. If the request
    covers more than what changed, those of `keep_with` save the rest.
    """

    def __init__(
        self, message: str, *, overrule_with: Mapping[str, Any], keep_with: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(message)
        self.overrule_with, self.keep_with = overrule_with, keep_with


class TooLarge(Refused):
    status = 413


class TooMany(Refused):
    status = 429
    retry_after_seconds = 30


def cleaned(form: Form) -> dict[str, Any]:
    """The data of a form that has no page of its own to show its errors on."""
    if not form.is_valid():
        raise Refused(" ".join(str(error) for errors in form.errors.values() for error in errors))
    return form.cleaned_data


def _origin(request: HttpRequest) -> str:
    # "Keep or overrule?" stands between the page and its second request, and passes the page's address on.
    origin = request.POST.get("origin") or request.headers.get("Referer", "")
    return origin if url_has_allowed_host_and_scheme(origin, {request.get_host()}) else reverse("home")


def back(request: HttpRequest) -> HttpResponse:
    """Return to the page that sent this form."""
    return HttpResponseRedirect(_origin(request))


def _keep_or_overrule(request: HttpRequest, stale: Stale) -> HttpResponse:
    origin = _origin(request)

    def sent_again(changes: Mapping[str, Any]) -> list[tuple[str, list[Any]]]:
        fields = request.POST.copy()
        for name, value in {**changes, "origin": origin}.items():
            fields.setlist(name, value if isinstance(value, list) else [value])
        return list(fields.lists())

    context = {
        "message": str(stale),
        "origin": origin,
        "overrule": sent_again(stale.overrule_with),
        "keep": stale.keep_with and sent_again(stale.keep_with),
    }
    return render(request, "stale.html", context, status=stale.status)


class RefusalMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Stale):
            return _keep_or_overrule(request, exception)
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
