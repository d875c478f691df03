import errno
import os

import psycopg
import pytest
from boto3.exceptions import RetriesExceededError
from botocore.exceptions import EndpointConnectionError, ReadTimeoutError
from django.db import connection

from reviewapp.base import outages
from reviewapp.images import files

FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (FULL, 507, "disk is full"),
        (EndpointConnectionError(endpoint_url="http://storage.invalid"), 503, "storage is not answering"),
        (RetriesExceededError(ReadTimeoutError(endpoint_url="")), 503, "storage is not answering"),
    ],
)
def test_the_api_says_what_is_wrong_and_when_to_retry(
    stock, api, reviewer, monkeypatch, error, status, words
):
    (item,) = stock(1)
    monkeypatch.setattr(files, "for_browser", failing(error))
    client = api(reviewer)
    client.raise_request_exception = False
    response = client.get(files.url(item.project, item.image.sha256))
    assert (response.status_code, int(response["Retry-After"]) > 0) == (status, True)
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [(psycopg.errors.AdminShutdown(), 503, "database is not answering"), (RuntimeError(), 500, "went wrong")],
)
def test_a_page_is_shown_without_the_database(signed_in, reviewer, error, status, words):
    client = signed_in(reviewer)
    client.raise_request_exception = False
    with connection.execute_wrapper(failing(error)):
        response = client.get("/")
    assert (response.status_code, "Retry-After" in response) == (status, status == 503)
    assert words in response.text


def test_an_outage_is_seen_behind_the_error_that_tidying_up_raised():
    later = RuntimeError()
    later.__context__ = FULL
    assert outages.behind(later) is outages.NO_ROOM


@pytest.mark.parametrize(
    "error",
    [
        FileNotFoundError(),
        psycopg.errors.DeadlockDetected(),
        psycopg.OperationalError("sending query failed: number of parameters must be between 0 and 65535"),
    ],
)
def test_what_waiting_would_not_mend_is_no_outage(error):
    assert outages.behind(error) is None
