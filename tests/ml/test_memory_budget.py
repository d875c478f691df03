import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings

from ml import memory_budget
from ml.memory_budget import LARGEST, ORDINARY, UNIT, Busy, limited, take
from tests.memory import occupied

HOLDER = """
import sys
from ml import memory_budget as budget
budget.share(sys.argv[1])
budget.limited(lambda: (budget.take(budget.LARGEST), print(flush=True), input()))()
"""


@limited
def work(amount):
    take(amount)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(memory_budget, "JOB_SECONDS", 0.02)


def test_work_that_grows_on_many_threads_stays_within_the_budget_and_finishes():
    using, totals = {}, []

    @limited
    def grow(number):
        try:
            for amount in (3 * UNIT, number % 8 * 8 * UNIT):
                take(amount)
                using[number] = using.get(number, 0) + amount
                totals.append(sum(list(using.values())))
                time.sleep(0.002)
        finally:
            using.pop(number, None)
        return number

    with ThreadPoolExecutor(24) as threads:
        assert list(threads.map(grow, range(48))) == list(range(48))
    assert LARGEST / 2 < max(totals) <= LARGEST + ORDINARY


def test_ordinary_work_goes_on_while_large_work_waits():
    with ThreadPoolExecutor(2) as threads, occupied():
        large = [threads.submit(work, ORDINARY + 1) for _ in range(2)]
        time.sleep(0.02)
        work(ORDINARY)
        assert not any(each.done() for each in large)
    assert [each.exception() for each in large] == [None, None]


def test_more_than_the_largest_runs_but_only_alone(impatient):
    work(3 * LARGEST)
    with occupied(ORDINARY + 1), pytest.raises(Busy):
        work(3 * LARGEST)


def test_another_process_shares_the_budget_until_it_dies(impatient):
    command = [sys.executable, "-c", HOLDER, os.fspath(settings.HOME / "memory.lock")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(Busy):
            work(ORDINARY + 1)
        holder.kill()
    work(LARGEST)


def test_what_an_inner_function_took_is_not_counted_after_it(impatient):
    with occupied():
        limited(lambda: [work(ORDINARY) for _ in range(3)])()
        with pytest.raises(Busy):
            limited(lambda: (take(UNIT), work(ORDINARY)))()


def test_an_error_gives_the_memory_back(impatient):
    with pytest.raises(ZeroDivisionError):
        limited(lambda: (take(LARGEST), 1 / 0))()
    work(LARGEST)


def test_a_request_needs_one_place_for_all_its_large_work_and_none_for_the_rest():
    places = threading.Semaphore(1)
    with memory_budget.request(places):
        with ThreadPoolExecutor(3, initializer=memory_budget.inherited()) as threads:
            list(threads.map(work, [LARGEST] * 3))
        with memory_budget.request(places):
            work(ORDINARY)
            with pytest.raises(Busy):
                work(ORDINARY + 1)
    assert places.acquire(blocking=False)


def test_a_request_that_was_turned_away_stays_so_when_a_place_comes_free():
    places = threading.Semaphore(0)
    with memory_budget.request(places) as request:
        for _ in range(2):
            with pytest.raises(Busy):
                work(LARGEST)
            places.release()
        assert request.turned_away
        assert request.admit()
        work(LARGEST)
