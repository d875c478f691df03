import pytest

from reviewapp.server.latency import Histogram


def test_the_slots_of_all_processes_add_up_to_a_cumulative_histogram():
    histogram = Histogram(["home", "unused"])
    for slot, seconds in enumerate([0.01, 0.02, 99]):
        histogram.slot = slot
        histogram.observe("home", 200, seconds)
    histogram.observe("not a route", 404, 1)
    (family,) = histogram.collect()
    found = {(each.name.rpartition("_")[2], *each.labels.values()): each.value for each in family.samples}
    assert [found["bucket", "home", "2xx", bound] for bound in ("0.01", "0.025", "30.0", "+Inf")] == [
        1,
        2,
        2,
        3,
    ]
    assert found["sum", "home", "2xx"] == pytest.approx(99.03)
    counts = {key[1:]: value for key, value in found.items() if key[0] == "count"}
    assert counts == {("home", "2xx"): 3, ("none", "4xx"): 1}
