"""Runs inside Django. Prints a signed-in cookie, the app's routes, and the screens that no link leads to."""

import json
import re
from collections.abc import Iterator

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.template.loader import render_to_string
from django.test import Client, override_settings
from django.urls import URLResolver, get_resolver, reverse

from benchmarks.screens import fixtures
from benchmarks.speed.tool import expect
from reviewapp.accounts import invitations
from reviewapp.accounts.models import Identity, User
from reviewapp.base import outages
from reviewapp.claims.demo import seed, synthetic
from reviewapp.erasure import retention
from reviewapp.images.encoding import encode
from reviewapp.jobs.models import Job
from reviewapp.pages import configuration
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.review import schedule
from reviewapp.vehicles.services import links


def _routes(resolver: URLResolver, before: str = "/", space: str = "") -> Iterator[tuple[str, str]]:
    for entry in resolver.url_patterns:
        pattern = before + entry.pattern.regex.pattern.removeprefix("^")
        if isinstance(entry, URLResolver):
            yield from _routes(entry, pattern, f"{entry.namespace}:" if entry.namespace else space)
        elif not pattern.startswith("/api/v1/"):
            yield f"{space}{entry.name}", pattern


def _takes_get(client: Client, route: str, pattern: str) -> bool:
    # Zeros fit every parameter, and the method is refused before they are looked up.
    zeros = dict.fromkeys(re.compile(pattern).groupindex, "0" * 64)
    return client.get(reverse(route, kwargs=zeros)).status_code != 405


def _paths(admin: User, client: Client) -> dict[str, str]:
    renderings, claims, vehicles = (
        lifecycle.named(f"demo-{k}") for k in ("renderings", "claims", "vehicles")
    )
    api = f"/api/v1/projects/{renderings.slug}"
    if not renderings.faults.exists():
        found = renderings.items.filter(label="defective").values("id", "revision")[:3]
        client.post(f"{api}/faults/", {"name": "Black bumper", "items": list(found)}, "application/json")
    broken = {"files": SimpleUploadedFile("a.jpg", b"no image")}
    left_out = client.post(f"{api}/imports/", broken).json()["id"]
    broken = {
        "files": SimpleUploadedFile("a.jpg", b"no image"),
        "labels": SimpleUploadedFile("a.csv", b"no,table"),
    }
    failed = client.post(f"{api}/imports/", broken).json()["id"]
    drawn = list(synthetic.claims(2, seed=1))
    photos = [SimpleUploadedFile(photo.name, encode(photo.image, "JPEG")) for photo in drawn]
    sent = {"files": photos, "labels": SimpleUploadedFile("masks.zip", seed.masks(drawn)), "dry_run": True}
    previewed = client.post(f"/api/v1/projects/{claims.slug}/imports/", sent).json()["id"]
    preview = retention.request_preview(project=claims, days=30, undecided=False, by=admin)
    fixtures.wait_for_jobs()
    fixtures.add_missed_defect(renderings, admin)
    return {
        "import left out": reverse("import_report", args=[renderings.slug, left_out]),
        "import failed": reverse("import_report", args=[renderings.slug, failed]),
        "import preview": reverse("import_report", args=[claims.slug, previewed]),
        "retention preview": reverse("retention_preview", args=[claims.slug, preview.pk]),
        "capture": links.issue(project=vehicles, vehicle="V-1")[1],
        "capture expired": reverse("vehicles:capture", args=["unknown"]),
        "welcome expired": reverse("welcome", args=["unknown"]),
        "404": "/nowhere/",
    }


def _pages(admin: User, client: Client) -> dict[str, str]:
    """Those that answer a form, or need another person, another setting or a failure."""
    second, stranger, member = User.objects.get(username="second"), _client(), _client()
    member.force_login(second)
    vehicle = lifecycle.named("demo-vehicles").vehicles.earliest("pk")
    answers = {
        "new token": client.post(reverse("add_token", args=[second.pk]), {"name": "Never used"}),
        "invitation": client.post(reverse("invite", args=[second.pk])),
        "driver link": client.post(reverse("vehicles:new_link", args=["demo-vehicles", vehicle.pk])),
        "form with errors": client.post(reverse("new_project"), {"name": "Cars", "slug": "no slug"}),
        "sign_in": stranger.get(reverse("sign_in")),
        "welcome": stranger.get(welcome := invitations.invite(user=second)),
        "403": member.get(reverse("people")),
        "form expired": Client(True, SERVER_NAME="127.0.0.1").post(reverse("sign_in")),
    }
    second.tokens.all().delete()
    # These pages only offer the provider, and do not call it.
    with override_settings(OIDC_ISSUER="https://sign-on.invalid"):
        answers["sign_in with sign-on"] = stranger.get(reverse("sign_in"))
        answers["welcome with sign-on"] = stranger.get(welcome)
        answers["account with sign-on"] = client.get(reverse("account"))
        answers["person with sign-on"] = client.get(reverse("person", args=[Identity.objects.get().user_id]))
    project = lifecycle.named("demo-renderings")
    secret = {"project": project, "webhook": project.webhooks.get(), "user": admin}
    return {name: answer.content.decode() for name, answer in answers.items()} | {
        "webhook secret": render_to_string("webhooks/secret.html", secret),
        "500": render_to_string("500.html"),
        "leaving for sign-on": render_to_string("accounts/leaving.html", {"address": "#"}),
        "outage": render_to_string("outage.html", {"outage": outages.NO_DATABASE}),
        **_stale_pages(lifecycle.named("demo-claims"), client),
        **_scoring_pages(project, client),
    }


def _stale_pages(project: Project, client: Client) -> dict[str, str]:
    """Both forms of "Keep or overrule?". The settings are refused, so nothing is saved."""
    values = configuration.values_of(project)
    sent = values | {"name": "Renamed", "retrain_every": project.retrain_every + 1}
    parts = dict(zip(values, configuration.etag_of(project).split("-"), strict=True))
    pages = {}
    for name, etag in (("keep or overrule", "older"), ("keep or overrule in part", parts["name"])):
        answer = client.post(reverse("settings", args=[project.slug]), sent | {"etag": etag})
        expect(f"The status of “{name}”", answer.status_code, 409)
        pages[name] = answer.content.decode()
    return pages


@transaction.atomic
def _scoring_pages(project: Project, client: Client) -> dict[str, str]:
    """The notice of unchecked images. Its job is rolled back, so no worker sees it."""
    path = reverse("renderings:inbox", args=[project.slug])
    [job] = schedule.refresh(project.scopes.all()[:1])
    pages = {"scoring under way": client.get(path).content.decode()}
    Job.objects.filter(pk=job.pk).update(state=Job.State.CANCELLED)
    pages["scoring stalled"] = client.get(path).content.decode()
    transaction.set_rollback(True)
    return pages


def _client() -> Client:
    return Client(SERVER_NAME="127.0.0.1")


def report(url: str) -> None:
    fixtures.create(url)
    admin, client = User.objects.get(username=fixtures.ADMIN), _client()
    client.force_login(admin)
    name = settings.SESSION_COOKIE_NAME
    site = {
        "cookie": {"name": name, "value": client.cookies[name].value, "url": url},
        "routes": {route: at for route, at in _routes(get_resolver()) if _takes_get(client, route, at)},
        "paths": _paths(admin, client),
        "pages": _pages(admin, client),
    }
    print(json.dumps(site))
