import pytest
from django.db import OperationalError, connections, transaction

from reviewapp.base import locks


@pytest.fixture
def take_elsewhere(transactional_db, monkeypatch):
    """take_elsewhere(name): take that lock on a second connection, which gives up rather than wait."""
    other = connections.create_connection("default")
    other.cursor().execute("SET lock_timeout = '50ms'")

    def take(name):
        with monkeypatch.context() as patch:
            patch.setattr(locks, "connection", other)
            locks.for_transaction(name)

    yield take
    other.close()


def test_a_transaction_keeps_its_lock_until_it_ends(take_elsewhere):
    with transaction.atomic():
        locks.for_transaction("project 1")
        take_elsewhere("project 2")
        with pytest.raises(OperationalError, match="lock timeout"):
            take_elsewhere("project 1")
    take_elsewhere("project 1")


def test_the_two_kinds_of_lock_do_not_share_names(take_elsewhere):
    with locks.held("project 1") as taken:
        assert taken
        take_elsewhere("project 1")
