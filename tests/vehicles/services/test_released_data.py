"""Verdicts that release 0.1 stored, which name no changes and no choice of driver."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import transaction

from reviewapp.review import decisions
from reviewapp.vehicles.models import Registration
from reviewapp.vehicles.services import registry, verdicts
from tests.vehicles.staged import photo


@pytest.fixture
def approved(project, on_file, verify, moderator):
    found = verify(photo("blue", "XY7"), vehicle="V1", driver="D2")
    item, content = project.items.get(pk=found["id"]), {"reason": "", "plate": "XY 1", "reference": True}
    said = {"label": "approved", "content": content, "source": "forwarded"}
    decision = project.decisions.create(item=item, revision=1, reviewer=moderator, **said)
    project.items.filter(pk=item.pk).update(label="approved", decision=decision)
    project.verifications.update(verdict="approved")
    vehicle = project.vehicles.get()
    with transaction.atomic():
        registry.add(
            [Registration(vehicle=vehicle, approved=item, driver="D2", plate="XY 1", reference=item)]
        )
    return item


def test_approving_again_keeps_all_that_it_filed_and_undo_restores_its_choices(project, approved, moderator):
    def filed():
        return project.vehicles.values_list("plate", "driver", "reference").get()

    decisions.record(item=approved, reviewer=moderator, label="approved", note="Again.")
    assert filed() == ("XY 1", "D2", approved.pk)
    decisions.undo(item=approved, reviewer=moderator)
    assert filed() == ("XY 1", "D2", approved.pk)
    decisions.record(item=approved, reviewer=moderator, label="rejected")
    decisions.undo(item=approved, reviewer=moderator)
    assert filed() == ("XY 1", "D1", approved.pk)


def test_the_migration_finds_corrected_plates_and_shadow_mode(project, approved, verify):
    waiting = verify(photo("green", "ZZ1"))["id"]
    project.verifications.filter(pk=waiting).update(codes=["shadow_mode"])
    import_module("reviewapp.vehicles.migrations.0005_shadow_and_corrections").fill(apps, None)
    assert list(project.verifications.order_by("pk").values_list("corrected_plate", "shadow")) == [
        ("XY 1", False),
        ("", True),
    ]
    assert [found.pk for found in verdicts.search(project, search="xy1")] == [approved.pk]
