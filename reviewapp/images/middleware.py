import threading
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from ml import memory_budget


class MemoryBudgetMiddleware:
    """Keeps a third of the threads from requests that decode large files, or wait to."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self._get_response = get_response
        # More than the six connections of one browser, so that a page of large images loads whole.
        self._places = threading.Semaphore(settings.WEB_THREADS * 2 // 3)

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        with memory_budget.request(self._places):
            return self._get_response(request)
