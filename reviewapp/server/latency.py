"""How long requests take, counted by all of the web server's processes together.

The counts lie in memory that the processes inherit and that has no name. Prometheus's own client keeps them
in files, where a full disk kills the process that counts, or under /dev/shm, which systemd empties at logout.
"""

import math
import mmap
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from django.http import HttpRequest, HttpResponse
from django.urls import URLResolver, get_resolver
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from ml import memory_budget

BUCKETS = (0.01, 0.025, 0.05, 0.15, 0.5, 1.5, 5, 30, math.inf)
STATUSES = ("1xx", "2xx", "3xx", "4xx", "5xx")
NO_ROUTE = "none"
# Each process writes to a slot of its own, so one that is killed leaves no lock held.
SLOTS = 32


class Histogram(Collector):
    def __init__(self, routes: list[str]) -> None:
        self.slot = 0
        self._routes = {route: index for index, route in enumerate(dict.fromkeys([NO_ROUTE, *routes]))}
        self._lock = threading.Lock()
        # After the count of each bucket comes the sum of the seconds.
        shape = (SLOTS, len(self._routes), len(STATUSES), len(BUCKETS) + 1)
        self._cells = np.frombuffer(mmap.mmap(-1, 8 * math.prod(shape)), np.float64).reshape(shape)

    def observe(self, route: str, status: int, seconds: float) -> None:
        cells = self._cells[self.slot, self._routes.get(route, 0), status // 100 - 1]
        with self._lock:
            cells[bisect_left(BUCKETS, seconds)] += 1
            cells[-1] += seconds

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(
            "walkaround_request_seconds", "Time until a response starts.", labels=["route", "status"]
        )
        for route, by_status in zip(self._routes, self._cells.sum(axis=0), strict=True):
            for status, cells in zip(STATUSES, by_status, strict=True):
                if cells.any():
                    buckets = zip(map(floatToGoString, BUCKETS), cells[:-1].cumsum(), strict=True)
                    family.add_metric([route, status], list(buckets), cells[-1])
        yield family


@cache
def histogram() -> Histogram:
    """The middleware makes it as the application loads, which is before the web server forks."""
    return Histogram(list(_view_names(get_resolver())))


def _view_names(resolver: URLResolver, prefix: str = "") -> Iterator[str]:
    for pattern in resolver.url_patterns:
        if isinstance(pattern, URLResolver):
            yield from _view_names(pattern, f"{prefix}{pattern.namespace}:" if pattern.namespace else prefix)
        else:
            yield prefix + (pattern.name or pattern.lookup_str)


class LatencyMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response
        self.histogram = histogram()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        start = time.perf_counter()
        response = self.get_response(request)
        # The route's name, since a path may hold a secret, and there is no end to paths.
        route = request.resolver_match.view_name if request.resolver_match else NO_ROUTE
        if not memory_budget.is_turned_away():
            self.histogram.observe(route, response.status_code, time.perf_counter() - start)
        return response
