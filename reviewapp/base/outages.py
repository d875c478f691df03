"""Failures that are no fault of a request or a job, and that pass: no database, storage, room or GPU."""

import errno
import os
import sys
from dataclasses import dataclass
from typing import Any

import psycopg
from botocore import exceptions as s3
from django.db import InterfaceError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.log import log_response
from django.views.defaults import server_error

from ml import memory_budget
from ml.runtime import gpu


@dataclass(frozen=True)
class Outage:
    status: int
    retry_seconds: int
    title: str
    advice: str


_WAIT = "Nothing that was saved is lost. Try again in a moment."
NO_DATABASE = Outage(503, 5, "The database is not answering", _WAIT)
NO_STORAGE = Outage(503, 5, "The file storage is not answering", _WAIT)
NO_ROOM = Outage(
    507, 30, "The server's disk is full", "Nothing that was saved is lost. Ask whoever runs it to make room."
)
# Only workers and commands meet this one, and they go on without the GPU.
NO_GPU = Outage(503, 5, "The GPU is full or has failed", _WAIT)
NO_MEMORY = Outage(503, 15, "Too many large images are being read", _WAIT)

# PostgreSQL, safetensors and XGBoost each have an exception of their own, and all quote the system.
_FULL = [os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)]
# `tempfile`, and PostgreSQL as it opens a connection, say it in their own words.
_FULL += ["No usable temporary directory", "could not write init file"]
# The connection broke, the server is stopping or starting, or it has no connection to spare.
_GONE = ("08", "57P", "53300")


def behind(error: BaseException | None) -> Outage | None:
    """The outage that led to this error, if one did. Tidying up after one often fails in its own way."""
    if error is None:
        return None
    if isinstance(error, memory_budget.Busy):
        return NO_MEMORY
    if any(words in str(error) for words in _FULL):
        return NO_ROOM
    if isinstance(error, s3.ConnectionError | s3.HTTPClientError | s3.IncompleteReadError):
        return NO_STORAGE
    if isinstance(error, s3.ClientError) and error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500:
        return NO_STORAGE
    if isinstance(error, InterfaceError) or _is_disconnection(error):
        return NO_DATABASE
    if gpu.failed(error):
        return NO_GPU
    # A download that gives up keeps its reason in `last_exception`.
    return behind(getattr(error, "last_exception", None) or error.__cause__ or error.__context__)


def _is_disconnection(error: BaseException) -> bool:
    if not isinstance(error, psycopg.OperationalError):
        return False
    # Errors without a code are libpq's own, and only one of those is about the statement.
    return error.sqlstate.startswith(_GONE) if error.sqlstate else "number of parameters" not in str(error)


def answer(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`, which unlike a middleware also hears of failures in other middleware."""
    error = sys.exception()
    outage = behind(error)
    if outage is None:
        return server_error(request)
    told = response(request, outage)
    # In place of a traceback for every request.
    level, cause = "debug" if memory_budget.is_turned_away() else "error", str(error).partition("\n")[0]
    log_response("%s: %s", outage.title, cause, response=told, request=request, level=level)
    return told


def response(request: HttpRequest, outage: Outage) -> HttpResponse:
    options: dict[str, Any] = {"status": outage.status, "headers": {"Retry-After": str(outage.retry_seconds)}}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": f"{outage.title}. {outage.advice}"}, **options)
    # Without the request, whose user would have to be read from the database.
    return HttpResponse(render_to_string("outage.html", {"outage": outage}), **options)
