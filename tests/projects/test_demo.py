"""Each start completes the demos, and none brings back what was taken away."""

import pytest

from reviewapp.claims.demo import seed as claims_demo
from reviewapp.erasure import erasing
from reviewapp.imports import importer
from reviewapp.projects import demo, lifecycle
from reviewapp.projects.models import Item, Project
from reviewapp.renderings.demo import seed as renderings_demo
from reviewapp.vehicles.demo import seed as vehicles_demo
from reviewapp.vehicles.services import submitting


@pytest.fixture(autouse=True)
def small(db, monkeypatch):
    monkeypatch.setattr(renderings_demo, "CONFIGURATIONS", 1)
    monkeypatch.setattr(claims_demo, "CLAIMS", 2)
    monkeypatch.setattr(claims_demo, "LABELLED_PHOTOS", 1)
    monkeypatch.setattr(vehicles_demo, "ON_FILE", {"red": "KR 482 TN"})
    monkeypatch.setattr(vehicles_demo, "REQUESTS", vehicles_demo.REQUESTS[:2])


def paths():
    return set(Item.objects.values_list("project__slug", "path"))


def test_what_was_erased_or_deleted_stays_away():
    demo.add()
    lifecycle.delete(project=lifecycle.named("demo-renderings"))
    claims, vehicles = lifecycle.named("demo-claims"), lifecycle.named("demo-vehicles")
    labelled = claims.items.get(label="reviewed")
    erasing.erase(project=claims, kind=erasing.kind_of(claims, "claim"), id=labelled.group_id)
    erasing.erase(project=vehicles, kind=erasing.kind_of(vehicles, "vehicle"), name="V-2")
    left = paths()
    assert demo.add()
    assert paths() == left

    for project in Project.objects.all():
        lifecycle.delete(project=project)
    assert not demo.add()


def test_an_interrupted_first_start_is_completed_by_the_next(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    for owner, step in ((importer, "_bring_details"), (importer, "_bring_labels"), (submitting, "submit")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, step, interrupt)
            with pytest.raises(KeyboardInterrupt):
                demo.add()
    assert demo.add()
    assert lifecycle.named("demo-renderings").groups.get().details
    assert lifecycle.named("demo-claims").decisions.count() == 1
    assert lifecycle.named("demo-vehicles").verifications.count() == 2


def test_deleting_a_demo_while_it_is_made_does_not_stop_the_start(monkeypatch):
    monkeypatch.setattr(
        renderings_demo, "silent", lambda *_: [lifecycle.delete(project=p) for p in Project.objects.all()]
    )
    demo.add()
    assert set(Project.objects.values_list("kind", flat=True)) == {"claims", "vehicles"}
