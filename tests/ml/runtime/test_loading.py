import weakref

import pytest

from ml.runtime import loading


class Network:
    pass


@pytest.fixture
def clock(monkeypatch):
    """With a store of its own, so that other tests keep their networks."""
    now = [0.0]
    monkeypatch.setattr(loading, "_loaded", {})
    monkeypatch.setattr(loading.time, "monotonic", lambda: now[0])
    return now


def test_only_networks_that_nobody_has_used_lately_are_unloaded(clock):
    load = loading.network(lambda name: Network())
    busy, idle = load("busy"), weakref.ref(load("idle"))
    clock[0] = 50
    assert load("busy") is busy
    clock[0] = 70
    loading.unload(60)
    assert idle() is None
    assert load("busy") is busy


def test_a_network_that_failed_to_load_is_tried_again(clock):
    answers = iter([OSError("no connection"), Network()])

    @loading.network
    def load():
        if isinstance(answer := next(answers), OSError):
            raise answer
        return answer

    with pytest.raises(OSError, match="no connection"):
        load()
    assert isinstance(load(), Network)
