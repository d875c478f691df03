"""A real PostgreSQL, people in their roles, a project, jobs run in-process, and Chromium."""

import shutil
import signal
from contextlib import nullcontext
from functools import reduce
from importlib import import_module
from operator import or_

import psutil
import pytest
from django.conf import settings
from django.contrib.contenttypes.management import create_contenttypes
from django.core.management import call_command
from django.db import connections
from django.db.models.signals import post_migrate
from django.test import Client
from playwright.sync_api import expect, sync_playwright
from rest_framework.test import APIClient

from ml.progress import silent
from reviewapp.accounts import tokens
from reviewapp.accounts.models import User
from reviewapp.base.postgres.cluster import Cluster
from reviewapp.imports import importer
from reviewapp.imports.plan import Attachment, ImportOptions
from reviewapp.imports.sources import SourceFile, listing
from reviewapp.jobs import job_queue, registry
from reviewapp.jobs.attempts import Attempt
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project, Role
from tests import pictures
from tests.colour_learner import ColourLearner

PATIENCE_MS = 30_000
# These start first, so that neither of the two processes is left alone with a long file at the end.
LONGEST = tuple(f"tests/{name}/" for name in ("upgrade", "isolation", "services", "server", "browser"))


def pytest_addoption(parser):
    parser.addoption("--stand-in-gpu", action="store_true", help="run networks on a device as strict as CUDA")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(folder) for folder in LONGEST])


@pytest.fixture(scope="session", autouse=True)
def _device(request):
    # Imported only if asked for, since most tests need no torch.
    asked = request.config.getoption("--stand-in-gpu")
    with import_module("tests.stand_in_gpu").chosen() if asked else nullcontext():
        yield


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """The cluster is the tests' own, so its one database serves as the test database."""
    cluster = Cluster(settings.HOME)
    with cluster.running():
        (cluster.folder / "postgresql.auto.conf").write_text("fsync = off\n")
        postmaster = int((cluster.folder / "postmaster.pid").read_text().split()[0])
        psutil.Process(postmaster).send_signal(signal.SIGHUP)
        with django_db_blocker.unblock():
            call_command("migrate", verbosity=0)
        # Nothing uses Django's permissions, and making them after each test takes longer than most tests.
        post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
        post_migrate.disconnect(create_contenttypes)
        yield
        connections.close_all()


@pytest.fixture
def project(db):
    """Retrains only when asked, and holds out the same groups in every run."""
    return Project.objects.create(slug="cars", name="Cars", kind="renderings", salt="tests", retrain_every=0)


@pytest.fixture
def person(project):
    """person(name, role): someone with that role in the project, or none. The password is `password`."""

    def add(name, role=None, **fields):
        user = User.objects.create_user(name, password="password", **fields)
        if role:
            lifecycle.set_role(project=project, user=user, role=role)
        return user

    return add


@pytest.fixture
def site_admin(person):
    return person("root", is_superuser=True)


@pytest.fixture
def owner(person):
    return person("owner", Role.ADMIN)


@pytest.fixture
def reviewer(person):
    return person("reviewer", Role.QA)


@pytest.fixture
def teammate(person):
    return person("teammate", Role.QA)


@pytest.fixture
def outsider(person):
    return person("outsider")


@pytest.fixture
def signed_in(db):
    """signed_in(user): a client for pages."""

    def client_of(user):
        client = Client()
        client.force_login(user)
        return client

    return client_of


@pytest.fixture
def api(db):
    """api(user): a client that sends their token, and JSON unless told `format="multipart"`."""

    def client_of(user):
        client = APIClient(headers={"Authorization": f"Bearer {tokens.issue(user=user, name='tests')}"})
        client.default_format = "json"
        return client

    return client_of


@pytest.fixture
def bring(project):
    """bring({path: bytes}, labels=CSV text, options=CSV text, pattern=, dry_run=): the import's report."""

    def run(files, *, labels=None, options=None, progress=silent, **order):
        tables = {
            part: Attachment(f"{part}.csv", text.encode())
            for part, text in (("labels", labels), ("options", options))
            if text
        }
        entries = listing(
            SourceFile(path, len(data), "", lambda data=data: data) for path, data in files.items()
        )
        return importer.run(
            project=project, entries=entries, options=ImportOptions(**tables, **order), progress=progress
        )

    return run


@pytest.fixture
def stock(project, bring):
    """stock(count, labelled=0, folder="side", start=0): new tiny items, the first few truly labelled."""

    def add(count, *, labelled=0, **where):
        files = pictures.tiny_files(count, **where)
        rows = "".join(f"{path},{pictures.truth(path)}\n" for path in list(files)[:labelled])
        bring(files, labels=rows and f"file,label\n{rows}")
        return list(project.items.filter(path__in=files).order_by("path"))

    return add


@pytest.fixture
def run_jobs(transactional_db):
    """run_jobs(*kinds): do what the workers would, and return the jobs. Heartbeats need real commits."""

    def drain(*kinds):
        ran = []
        while True:
            waiting = reduce(or_, map(job_queue.waiting, registry.lanes()))
            job = job_queue.claim(waiting.filter(kind__in=kinds) if kinds else waiting)
            if job is None:
                return ran
            Attempt(job).run()
            ran += Job.objects.filter(pk=job.pk)

    return drain


@pytest.fixture
def learner(monkeypatch):
    """Puts a ColourLearner in the place of every real one."""
    instant = ColourLearner()
    monkeypatch.setattr("ml.renderings.learners.create", lambda name, **_: instant)
    return instant


@pytest.fixture(scope="session")
def chromium():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    assert program, "The browser tests need Chromium on PATH; `make test` installs it."
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    ]
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=offline)


@pytest.fixture
def new_page(chromium):
    """new_page(base_url): a page in a profile of its own. Script errors and CSP breaches fail the test."""
    contexts, errors = [], []

    def open_at(base_url):
        contexts.append(context := chromium.new_context(base_url=base_url))
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda event: errors.append(event.error.stack or event.error.message))
        context.on(
            "console", lambda said: "Content Security Policy" in said.text and errors.append(said.text)
        )
        return context.new_page()

    yield open_at
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def browse(live_server, transactional_db, signed_in, new_page):
    """browse(user, path): that page in Chromium, signed in."""

    def visit(user, path):
        page, name = new_page(live_server.url), settings.SESSION_COOKIE_NAME
        session = signed_in(user).cookies[name].value
        page.context.add_cookies([{"name": name, "value": session, "url": live_server.url}])
        page.goto(path)
        return page

    return visit
