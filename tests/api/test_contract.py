"""Promises about the app as a whole."""

import os
import subprocess
import sys

from django.core.management import call_command
from playwright.sync_api import expect


def test_the_schema_is_valid_and_made_without_warnings(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/v1/items/{item_id}/decisions/" in (tmp_path / "schema.yaml").read_text()


def test_the_docs_page_asks_nothing_of_any_other_site(reviewer, browse, live_server):
    page, asked = browse(reviewer, "/"), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/docs/")
    expect(page.get_by_text("The next item, leased to you")).to_be_visible()
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")


def test_the_web_process_never_loads_torch(project, owner, stock, learner, run_jobs, pytestconfig):
    stock(20, labelled=16)
    call_command("train", "cars")
    script = """
import sys
import reviewapp.asgi
from django.test import Client
from reviewapp.projects.models import Project
from tests import addresses

project, client = Project.objects.get(), Client(SERVER_NAME="localhost")
client.force_login(project.members.get().user)
statuses = {client.get(path).status_code for path in addresses.of(project).values()}
assert client.post("/api/v1/projects/cars/train/").status_code == 202
assert 200 in statuses and max(statuses) < 500, statuses
assert not {"torch", "scipy.stats"} & sys.modules.keys()
"""
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "reviewapp.settings"}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=pytestconfig.rootpath, check=True)
