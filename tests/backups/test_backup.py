import json
import threading
import zipfile
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from ml.progress import silent
from reviewapp.backups import archive
from reviewapp.base import storage
from reviewapp.base.refusals import Conflict
from reviewapp.images import files
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Item, Project
from reviewapp.review.models import Decision
from reviewapp.training import versions
from reviewapp.training.models import ModelVersion
from reviewapp.vehicles.services import verdicts
from tests import pictures

# Made by the first release that had backups. Never make it again: every later release has to open it.
FIXTURE = Path(__file__).with_name("format-1.zip")


def elsewhere(work):
    """On a connection of its own, as another process would."""
    outcome = []

    def run():
        try:
            outcome.append(work())
        except Conflict as refusal:
            outcome.append(refusal)
        connection.close()

    (thread := threading.Thread(target=run)).start()
    thread.join()
    return outcome[0]


def everything():
    items = Item.objects.order_by("pk").select_related("project", "image")
    models = {}
    for version in ModelVersion.objects.all():
        with versions.fetched(version) as folder:
            models[version.pk] = {file.name: file.read_bytes() for file in folder.iterdir()}
    images = [(item.path, item.label, files.original(item.project, item.image.sha256)) for item in items]
    return list(Decision.objects.order_by("pk").values()), images, models


def test_a_backup_of_a_busy_system_restores_whole(project, stock, learner, run_jobs, reviewer, api, tmp_path):
    stock(20, labelled=16)
    call_command("train", "cars")
    client, before, meanwhile = api(reviewer), everything(), []

    def disturb(stage, done, total):
        if stage == "Copying files" and not done:
            meanwhile.append(elsewhere(lambda: lifecycle.delete(project=project)))
            elsewhere(lambda: stock(3, start=100))

    archive.write(target := tmp_path / "new/backup.zip", disturb)
    assert "backup is running" in str(meanwhile[0])
    assert target.stat().st_mode & 0o077 == 0
    with pytest.raises(CommandError, match="has projects"):
        call_command("restore", target)

    lifecycle.delete(project=project)
    call_command("restore", target)
    assert all(before)
    assert everything() == before
    item = client.post("/api/v1/projects/cars/next/").json()
    assert client.post(f"/api/v1/items/{item['id']}/decisions/", {"label": "ok"}).status_code == 201


def test_an_interrupted_backup_leaves_the_last_one(transactional_db, project, bring, tmp_path):
    bring({"side/a.png": pictures.tiny(1)})
    (target := tmp_path / "backup.zip").write_text("the last one")

    def interrupt(stage, done, total):
        if stage == "Copying files":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        archive.write(target, interrupt)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the last one"]
    assert elsewhere(lambda: lifecycle.delete(project=project)) is None


def test_a_damaged_or_newer_backup_is_refused_and_changes_nothing(
    transactional_db, django_user_model, tmp_path
):
    django_user_model.objects.create_user("someone")
    (cut := tmp_path / "cut.zip").write_bytes(FIXTURE.read_bytes()[:-100])
    with zipfile.ZipFile(newer := tmp_path / "newer.zip", "w") as file:
        file.writestr(archive.MANIFEST, json.dumps({"format": 1, "migrations": ["projects.9999_future"]}))
    for path, why in ((cut, "not a whole Walkaround backup"), (newer, "later release")):
        with pytest.raises(CommandError, match=why):
            call_command("restore", path)
    assert django_user_model.objects.get().username == "someone"


def test_the_stored_backup_still_opens(transactional_db, signed_in, django_user_model):
    archive.restore(FIXTURE, silent)
    decisions, images, models = everything()
    assert (len(decisions), len(images), len(models)) == (9, 11, 1)
    browser = signed_in(django_user_model.objects.get(username="admin"))
    for project in Project.objects.all():
        assert browser.get(f"/projects/{project.slug}/", follow=True).status_code == 200
        assert (
            b"".join(browser.get(f"/api/v1/projects/{project.slug}/export/").streaming_content).count(b"\n")
            > 2
        )
    drivers = lifecycle.named("drivers")
    assert [(v.verdict, verdicts.current_codes(v)) for v in verdicts.search(drivers)] == [
        ("rejected", ["different_car"]),
        ("approved", []),
    ]
    assert drivers.vehicles.get().reference.path == "V1.png"
    storage.delete_tree("projects")
