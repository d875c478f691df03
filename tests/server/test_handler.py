"""The ASGI handler on a few views of its own, with the test in the place of the server."""

import asyncio
import threading
from itertools import count
from types import SimpleNamespace

import pytest
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from ml import memory_budget
from reviewapp.base import outages
from reviewapp.server import arrivals, spool
from reviewapp.server.handler import PLACES, Handler
from reviewapp.vehicles.services import submitting
from reviewapp.vehicles.web import long_polling
from tests.memory import occupied

MB = 10**6


class Exchange:
    """One request, whose body the test sends and whose answer it reads, each at its own pace."""

    def __init__(self, handler, path, length=0, method="GET", **headers):
        headers = {"host": "localhost", "content-length": str(length), **headers}
        if length:
            headers["content-type"] = "multipart/form-data"
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        scope = {"type": "http", "method": "POST" if length else method, "path": path, "headers": pairs}
        self.incoming, self.outgoing, self.left = asyncio.Queue(), asyncio.Queue(1), length
        self.task = asyncio.create_task(handler(scope, self.incoming.get, self.outgoing.put))
        self.send(0)

    def send(self, size):
        self.left -= size
        self.incoming.put_nowait({"type": "http.request", "body": bytes(size), "more_body": self.left > 0})
        return self

    async def taken(self):
        while not self.incoming.empty():
            await asyncio.sleep(0.001)

    async def answer(self):
        status, parts = (await self.outgoing.get())["status"], [await self.outgoing.get()]
        while parts[-1].get("more_body"):
            parts.append(await self.outgoing.get())
        return status, b"".join(part.get("body", b"") for part in parts)

    async def leave(self):
        self.incoming.put_nowait({"type": "http.disconnect"})
        while not self.task.done():
            if not self.outgoing.empty():
                self.outgoing.get_nowait()
            await asyncio.sleep(0.001)
        self.task.result()


class Site:
    handler500 = staticmethod(outages.answer)

    def __init__(self):
        self.made, self.closed, self.go_on = count(), [], threading.Event()
        self.tried, self.bodies, self.started = [], [], threading.Event()
        self.urlpatterns = [
            path("api/size/", lambda request: HttpResponse(str(len(request.read())))),
            path("api/held/", lambda request: HttpResponse(str(self.go_on.wait(30)))),
            path("api/large/", self.large),
            path("late/", self.late),
            path("thread/", lambda request: HttpResponse(str(threading.get_native_id()))),
            path("export/", lambda request: StreamingHttpResponse(self.endless())),
        ]

    @memory_budget.limited
    def large(self, request):
        self.tried.append(True)
        memory_budget.take(memory_budget.LARGEST)
        return HttpResponse(str(len(request.read())))

    def late(self, request):
        self.started.set()
        self.go_on.wait(30)
        self.bodies.append(self.large(request).content)
        return HttpResponse()

    def endless(self):
        try:
            while True:
                yield str(next(self.made))
        finally:
            self.closed.append(True)


@pytest.fixture
def site(settings, monkeypatch, tmp_path):
    settings.ROOT_URLCONF = site = Site()
    settings.MIDDLEWARE, settings.WEB_THREADS, settings.ALLOWED_HOSTS = [], 3, ["localhost"]
    monkeypatch.setattr(spool, "FOLDER", tmp_path / "spool")
    monkeypatch.setattr("tempfile.tempdir", None)
    spool.use()
    yield site
    site.go_on.set()


def run(story):
    asyncio.run(asyncio.wait_for(story(Handler()), 30))


def test_requests_share_a_few_threads_and_so_their_database_connections(site):
    async def story(handler):
        answers = [await each.answer() for each in [Exchange(handler, "/thread/") for _ in range(20)]]
        assert len(set(answers)) <= 3

    run(story)


def test_a_stream_holds_no_thread_is_made_as_it_is_read_and_ends_with_its_reader(site):
    async def story(handler):
        readers = [Exchange(handler, "/export/") for _ in range(5)]
        for reader in readers:
            await reader.outgoing.get()
        assert await Exchange(handler, "/api/size/").answer() == (200, b"0")
        for reader in readers:
            await reader.leave()
        assert len(site.closed) == 5
        assert next(site.made) < 5 * 10

    run(story)


def test_head_gets_no_body_and_starts_no_export(site):
    async def story(handler):
        assert await Exchange(handler, "/export/", method="HEAD").answer() == (200, b"")
        assert next(site.made) == 0

    run(story)


def test_requests_for_large_files_leave_threads_for_pages_and_all_get_their_turn(site, caplog):
    async def story(handler):
        with occupied():
            waiting = [Exchange(handler, "/api/large/") for _ in range(4)]
            waiting += [Exchange(handler, "/api/large/", 10).send(10) for _ in range(2)]
            while len(site.tried) < len(waiting):
                await asyncio.sleep(0.001)
            assert await Exchange(handler, "/api/size/", 5).send(5).answer() == (200, b"5")
        answers = await asyncio.gather(*(each.answer() for each in waiting))
        assert answers == [(200, b"0")] * 4 + [(200, b"10")] * 2
        assert not caplog.records

    run(story)


def test_a_view_whose_client_has_gone_keeps_its_body_and_gives_its_place_back(site):
    async def story(handler):
        for _ in range(PLACES + 1):
            gone = Exchange(handler, "/late/", 10).send(10)
            await asyncio.to_thread(site.started.wait, 30)
            gone.task.cancel()
            await asyncio.sleep(0.01)
            site.go_on.set()
            await asyncio.wait([gone.task])
            site.started.clear()
            site.go_on.clear()
        assert site.bodies == [b"10"] * (PLACES + 1)

    run(story)


def test_large_files_and_waiting_callers_together_leave_threads_for_pages(settings):
    assert PLACES + long_polling.MOST_WAITING <= settings.WEB_THREADS - 2


def test_uploads_that_arrive_together_leave_threads_for_pages(site):
    async def story(handler):
        uploads = [Exchange(handler, "/api/held/", 10).send(10) for _ in range(6)]
        await uploads[-1].taken()
        assert (await Exchange(handler, "/thread/").answer())[0] == 200
        site.go_on.set()
        assert [await each.answer() for each in uploads] == [(200, b"True")] * 6

    run(story)


def test_strangers_share_one_allowance_and_people_with_an_account_are_outside_it(site, monkeypatch):
    monkeypatch.setattr(arrivals, "STRANGERS_BYTES", 3 * MB)
    monkeypatch.setattr(arrivals, "sender_is_known", lambda request: "Known" in request.headers)

    async def story(handler):
        first = Exchange(handler, "/api/size/", 50 * MB).send(2 * MB)
        await first.taken()
        second = Exchange(handler, "/api/size/", 2 * MB).send(MB)
        assert (await second.answer())[0] == 503
        known = Exchange(handler, "/api/size/", 5 * MB, known="yes").send(4 * MB).send(MB)
        assert await known.answer() == (200, b"5000000")
        await first.leave()
        assert await Exchange(handler, "/api/size/", 2 * MB).send(2 * MB).answer() == (200, b"2000000")

    run(story)


def test_a_stranger_may_send_the_largest_photo_that_a_drivers_link_takes():
    assert submitting.MAX_PHOTO_BYTES + submitting.FIELDS_BYTES <= arrivals.STRANGER_BYTES


def test_a_body_that_dawdles_is_given_up_and_one_that_keeps_coming_is_not(site, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(arrivals, "time", clock)

    async def story(handler):
        slow, steady = (Exchange(handler, "/api/size/", 100_000) for _ in range(2))
        await steady.send(50_000).taken()
        clock.monotonic = lambda: arrivals.SECONDS + 10
        assert (await slow.send(1).answer())[0] == 408
        assert await steady.send(1).send(49_999).answer() == (200, b"100000")

    run(story)


def test_an_upload_is_refused_before_it_fills_the_disk(site, monkeypatch):
    disk = SimpleNamespace(free=spool.RESERVE_BYTES + 10 * MB)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)

    async def story(handler):
        assert (await Exchange(handler, "/api/size/", 6 * MB).answer())[0] == 507
        overtaken = Exchange(handler, "/api/size/", 4 * MB)
        await overtaken.taken()
        disk.free = 0
        assert (await overtaken.send(2 * MB).answer())[0] == 507
        assert await Exchange(handler, "/api/size/", 1000).send(1000).answer() == (200, b"1000")

    run(story)


def test_a_large_answer_waits_on_disk_unless_the_disk_is_full(site, monkeypatch):
    photo = bytes(range(256)) * 4000
    response = HttpResponse(photo, "image/jpeg", headers={"Content-Length": len(photo), "Cache-Control": "x"})
    moved = spool.on_disk_if_large(response)
    with moved.file_to_stream:
        assert (moved.getvalue(), moved.headers) == (photo, response.headers)
    monkeypatch.setattr(spool, "has_room", lambda _: False)
    assert spool.on_disk_if_large(response) is response


def test_what_a_killed_process_left_in_the_spool_is_removed(site):
    (spool.FOLDER / "tmpx1.upload.jpg").touch()
    spool.use()
    assert not list(spool.FOLDER.iterdir())
