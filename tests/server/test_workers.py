import pytest
from django.core.management import CommandError, call_command

from reviewapp.jobs import registry
from reviewapp.server import standalone


@pytest.mark.parametrize(
    ("lanes", "names"),
    [
        (["quick", "long"], ["The worker for quick jobs", "The worker for long jobs"]),
        (["verify", "verify"], ["The worker for verify jobs", "Worker 2 for verify jobs"]),
        ([], [f"The worker for {lane} jobs" for lane in registry.lanes()]),
    ],
)
def test_a_worker_runs_a_process_for_each_lane_named_or_else_for_all(monkeypatch, lanes, names):
    kept = {}
    monkeypatch.setattr(standalone, "join", lambda: 100)
    monkeypatch.setattr(standalone, "keep", kept.update)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    call_command("worker", *lanes)
    assert list(kept) == names


def test_an_unknown_lane_is_refused():
    with pytest.raises(CommandError, match="Choose from: click"):
        call_command("worker", "quick", "slow")
