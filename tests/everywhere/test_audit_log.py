"""Finds the routes that write or export by trying every address, and holds each to writes.py."""

from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

import pytest
from django.contrib import messages
from django.core.files import File
from django.db import connection, transaction
from django.test import Client

from reviewapp.accounts import oidc
from reviewapp.accounts.models import User
from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.projects.models import Project
from tests import addresses
from tests.everywhere import writes

# Any request may add to these.
BOOKKEEPING = {"accounts_rate", "accounts_signinattempt"}
# Whoever follows such a link, or comes back from the provider, is not the one who was signed in.
AS_SOMEONE_ELSE = {"welcome", "sso_callback:GET"}


@dataclass
class Scene:
    project: Project
    # For the address's parameters.
    ids: dict
    user: User
    people: dict[str, User]


@pytest.fixture(autouse=True)
def nothing_outside(settings, monkeypatch):
    def begin(request, purpose, **_):
        request.session["leaving"] = True
        return settings.OIDC_ISSUER

    settings.OIDC_ISSUER = "https://provider.invalid"
    monkeypatch.setattr(oidc, "begin", begin)
    monkeypatch.setattr(oidc, "purpose", lambda _: {"next": "/"})
    monkeypatch.setattr(oidc, "finish", lambda *_, **__: oidc.Person("x", "y", "ana", "ana"))
    monkeypatch.setattr("reviewapp.webhooks.addresses.checked", lambda _: None)
    monkeypatch.setattr("reviewapp.vehicles.web.capture.WAIT_SECONDS", 0)


@contextmanager
def taken_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def contents():
    """A hash of each table."""
    tables = set(connection.introspection.django_table_names(only_existing=True)) - BOOKKEEPING
    each = "SELECT '{0}', sum(hashtextextended(t::text, 0)) FROM {0} t"
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(map(each.format, tables)))
        return set(cursor.fetchall())


def is_download(response):
    return "attachment" in response.get("Content-Disposition", "") or any(
        format in response.get("Content-Type", "") for format in ("csv", "jsonl", "zip")
    )


def writing_routes(site, browser):
    """A page that takes a POST for a GET, as those without `require_GET` do, is no such route."""
    found, tried = set(), set()

    def ask(method, path):
        cookies, statements = browser.cookies.copy(), []

        def note(execute, sql, *more):
            statements.append(sql)
            return execute(sql, *more)

        with taken_back(), connection.execute_wrapper(note):
            response = browser.generic(method, path, "a=b", "application/x-www-form-urlencoded")
            response.getvalue()
        browser.cookies.update(cookies)
        wrote = any(
            sql.split()[0] in ("INSERT", "UPDATE", "DELETE") and not any(t in sql for t in BOOKKEEPING)
            for sql in statements
        )
        return response, wrote

    for project in site.projects:
        for name, path in addresses.of(project, secret=site.secret).items():
            if path in tried or name in found:
                continue
            tried.add(path)
            got, wrote = ask("GET", path)
            if wrote or is_download(got):
                found.add(f"{name}:GET")
            for method in ("POST", "PUT", "PATCH", "DELETE"):
                answer, wrote = ask(method, path)
                if answer.status_code == 405:
                    continue
                # Django reads a request's form when it is first asked for.
                if wrote or hasattr(answer.wsgi_request, "_post") or answer.status_code != got.status_code:
                    found.add(name)
                break
    return found


def send(browser, method, path, fields):
    if method != "POST":
        return browser.generic(method, f"{path}?{urlencode(fields)}")
    if path.startswith("/api/") and not any(isinstance(value, File) for value in fields.values()):
        return browser.post(path, fields, "application/json")
    return browser.post(path, fields)


def fault_of(key, write, scene):
    """What is wrong with this route's write or its entry, if anything."""
    fields = (write.fields(scene) or {}) if callable(write.fields) else write.fields
    browser, path = Client(), addresses.path(key.removesuffix(":GET"), scene.ids)
    browser.force_login(scene.user)
    before, last = contents(), AuditEntry.objects.latest("pk").pk
    response = send(browser, write.method, path, fields)
    answer = response.getvalue()
    changed = {table for table, _ in contents() - before} - {AuditEntry._meta.db_table}
    errors = [
        said.message for said in messages.get_messages(response.wsgi_request) if said.level_tag == "error"
    ]
    if response.status_code >= 400 or errors or not (changed or is_download(response)):
        return f"it did nothing: {response.status_code} {errors or answer[:300]}"

    entries = list(AuditEntry.objects.filter(pk__gt=last))
    if not isinstance(write.logged, AuditAction):
        return entries and f"it is said to be exempt, but logs {entries}"
    entry = next((entry for entry in entries if entry.action == write.logged), None)
    if entry is None:
        return f"it logs no “{write.logged.label}”, but {entries}"
    if entry.by is None or (entry.by != scene.user and key not in AS_SOMEONE_ELSE):
        return f"its entry is by {entry.by}"
    if f"/projects/{scene.ids['slug']}/" in path and entry.slug != scene.ids["slug"]:
        return "its entry is not in the project's log"
    return None


def test_every_route_that_writes_or_exports_is_logged_or_says_why_not(site, signed_in):
    admin = site.people["site admin"]
    admin.set_password(writes.PASSWORD)
    admin.save()
    found = writing_routes(site, signed_in(admin))
    wrong = [f"{key}: say in writes.py what it logs, or why not" for key in found - writes.WRITES.keys()]
    wrong += [f"{key}: it is in writes.py, but was not seen to write" for key in writes.WRITES.keys() - found]

    projects = {project.kind: project for project in site.projects}
    ids = {kind: addresses.values(project, secret=site.secret) for kind, project in projects.items()}
    for key in sorted(found & writes.WRITES.keys()):
        write, namespace = writes.WRITES[key], key.partition(":")[0]
        kind = namespace if namespace in projects else write.kind
        with taken_back():
            scene = Scene(Project.objects.get(slug=kind), dict(ids[kind]), admin, site.people)
            if fault := fault_of(key, write, scene):
                wrong.append(f"{key}: {fault}")
    assert not wrong, "\n".join(wrong)
