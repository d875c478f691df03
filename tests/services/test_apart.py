"""The real web server and a real worker, which share only PostgreSQL, Redis and an S3-compatible server."""

import hashlib
import signal
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import psycopg
import pytest
from PIL import Image

from benchmarks.apart import servers
from benchmarks.apart.workflows import Project, is_healthy
from benchmarks.faults import installation
from benchmarks.faults.installation import Installation, until
from benchmarks.faults.samples import Sample
from benchmarks.speed.tool import Client
from tests import pictures

pytestmark = pytest.mark.services


@dataclass
class Site:
    servers: servers.Servers
    terminal: Installation
    claims: Project

    def stored(self, bucket=servers.MAIN):
        return {each.key: each.get()["Body"].read() for each in self.servers.bucket(bucket).objects.all()}

    def bring(self, claim, number):
        """Imports a claim with one photo, and returns the photo and its address."""
        photo = pictures.encoded(Image.new("RGB", (800, 600), (number, 90, 90)))
        self.claims.bring([Sample(f"{claim}/photo.png", photo, "")])
        return photo, f"/api/v1/projects/claims/images/{hashlib.sha256(photo).hexdigest()}/"


@pytest.fixture(scope="module")
def site(need, tmp_path_factory):
    need("redis-server"), need("weed")
    folder = tmp_path_factory.mktemp("apart")
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setattr(installation, "PATIENCE_SECONDS", 120)
        running = stack.enter_context(servers.running(folder))
        terminal = Installation(folder / "terminal", running.environment())
        token = terminal.token("admin", "admin")
        for name, option in (("web", f"--port={running.ports.web}"), ("worker", "quick")):
            machine = Installation(folder / name, running.environment())
            stack.enter_context(servers.stopping(machine.start(name, option, log=folder / f"{name}.log")))
        for name in servers.NAMES:
            running.make_bucket(name)
        client = stack.enter_context(Client(f"http://{servers.HOST}:{running.ports.web}"))
        until("the web server", lambda: is_healthy(client))
        client.headers["Authorization"] = f"Bearer {token}"
        yield Site(running, terminal, Project(client, "claims"))


@contextmanager
def silent(server):
    """A stopped process's connections are still accepted, and never answered."""
    server.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.send_signal(signal.SIGCONT)


def test_an_import_reaches_the_bucket_and_an_erasure_leaves_nothing_of_it_there(site):
    (erased, address), (kept, _) = site.bring("ERASED", 1), site.bring("KEPT", 2)
    site.claims.client.call("GET", address, params={"size": "thumbnail"})
    sha256 = address.split("/")[-2]
    assert {name.split("/")[2] for name in site.stored() if sha256 in name} == {"originals", "thumbnails"}

    site.claims.finished(site.claims.delete("erase/claim/", params={"name": "ERASED"}))
    assert site.claims.client.get(address).status_code == 404
    until(
        "the erasure",
        lambda: not any(sha256 in name or erased in data for name, data in site.stored().items()),
    )
    assert kept in site.stored().values()


def test_a_backup_restores_into_another_database_and_bucket_for_a_user_who_owns_neither(site, tmp_path):
    photo, _ = site.bring("BACKED-UP", 3)
    site.terminal.command("backup", backup := tmp_path / "backup.zip")
    spare = site.servers.environment(servers.SPARE)
    Installation(tmp_path / "home", spare).command("restore", backup)

    assert photo in site.stored(servers.SPARE).values()
    with psycopg.connect(spare["DATABASE_URL"]) as database:
        assert ("BACKED-UP/photo.png",) in database.execute("SELECT path FROM projects_item").fetchall()
        assert database.execute("SELECT to_regclass('neighbour') IS NOT NULL").fetchone() == (True,)


def test_a_silent_redis_delays_an_upload_by_seconds_and_its_job_runs_afterwards(site):
    site.bring("BEFORE", 4)
    with silent(site.servers.redis):
        upload = {"data": {"paths": ["DURING/photo.png"]}, "files": {"files": pictures.tiny(5)}}
        job = site.claims.post("imports/", **upload, timeout=15)
    assert site.claims.finished(job)["result"]["added"] == 1


def test_a_silent_bucket_gets_503_in_under_a_minute_and_is_used_again_afterwards(site):
    _, address = site.bring("OUTAGE", 6)
    with silent(site.servers.s3):
        answer = site.claims.client.get(address, timeout=45)
        assert site.claims.get("items/")["results"]
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")
    site.claims.client.call("GET", address)
