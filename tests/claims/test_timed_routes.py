from collections import defaultdict
from urllib.parse import urlsplit

from django.urls import get_resolver, resolve

from benchmarks.speed.casework_calls import CALLS, UNTIMED


def test_the_benchmark_times_every_route_of_claims_and_vehicles():
    facts = defaultdict(lambda: 1, sha256="0" * 64)
    paths = [urlsplit(call.path.format_map(facts)).path for calls in CALLS.values() for call in calls]
    spaces = get_resolver().namespace_dict
    routes = {
        f"{kind}:{name}" for kind in CALLS for name in spaces[kind][1].reverse_dict if type(name) is str
    }
    assert routes - {resolve(path).view_name for path in paths} == UNTIMED
