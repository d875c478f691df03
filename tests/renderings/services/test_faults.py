"""Which renderings belong to a fault, and what reaches the inbox without a scoring."""

import pytest
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from reviewapp.auditlog.models import AuditAction, AuditEntry
from reviewapp.renderings.models import Finding
from reviewapp.renderings.services import faults, inbox
from reviewapp.renderings.services.grids import Ticked
from reviewapp.renderings.worker import clustering
from reviewapp.review import decisions
from tests import pictures

API = "/api/v1/projects/cars"
PAGES = "/projects/cars/renderings"


@pytest.fixture
def label(project, reviewer):
    def give(item, label):
        decisions.record(item=project.items.get(pk=item.pk), reviewer=reviewer, label=label)

    return give


@pytest.fixture
def dented(project, stock, reviewer):
    """Three renderings that are confirmed as one fault."""
    items = stock(3)
    ticked = Ticked({item.pk: 1 for item in items})
    faults.confirm(project=project, reviewer=reviewer, ticked=ticked, name="Dent", note="")
    return items


def test_a_relabelled_rendering_never_returns_to_its_fault(project, dented, label, bring, api, reviewer):
    labelled_again, rendered_again, _ = dented
    label(labelled_again, "ok")
    label(rendered_again, "ok")
    label(labelled_again, "defective")
    bring({rendered_again.path: pictures.tiny(900)})
    assert api(reviewer).get(f"{API}/faults/").json()[0]["renderings"] == {"not rendered again": 1}
    assert list(inbox.hand_found_items(project.scopes.all())) == [labelled_again]


def test_an_ok_new_render_keeps_the_finding_on_the_old_one(dented, label, bring, api, reviewer):
    bring({dented[0].path: pictures.tiny(900)})
    label(dented[0], "ok")
    assert api(reviewer).get(f"{API}/faults/").json()[0]["renderings"] == {"not rendered again": 2, "gone": 1}


def test_a_defect_found_with_no_model_is_in_the_inbox_and_the_report(stock, label, api, signed_in, reviewer):
    found, mistaken = stock(2)
    label(found, "defective")
    label(mistaken, "defective")
    label(mistaken, "ok")
    pages = signed_in(reviewer)
    assert "1 rendering · Found by hand" in pages.get(f"{PAGES}/inbox/").text
    assert "Open faults: 0, not counting 1 rendering in the inbox" in pages.get(f"{PAGES}/sign-off/").text
    grid = pages.get(f"{PAGES}/inbox/by-hand/{found.scope_id}/")
    assert [card["id"] for card in grid.context["cards"]] == [found.pk]

    (pile,) = api(reviewer).get(f"{API}/inbox/").json()
    assert (pile["by_hand"], pile["count"]) == (True, 1)
    assert api(reviewer).post(f"{API}/faults/", {"name": "Dent", "items": pile["items"]}).status_code == 201
    assert api(reviewer).get(f"{API}/inbox/").json() == []


def test_a_defect_that_the_model_missed_waits_once_before_and_after_a_scoring(project, stock, retrain, label):
    stock(45, labelled=20)
    retrain()
    scope = project.scopes.get()
    read_before = list(scope.items.select_related("prediction").order_by("path"))
    label(project.items.filter(label="", prediction__label="ok").first(), "defective")
    label(project.items.filter(label="", prediction__label="defective").first(), "defective")
    assert [(size.count, size.by_hand) for size in inbox.sizes([scope])] == [(1, True), (15, False)]
    with transaction.atomic():
        clustering.rebuild(scope, read_before, [item.prediction for item in read_before])
    assert [(size.count, size.by_hand) for size in inbox.sizes([scope])] == [(1, True), (15, False)]
    retrain()
    assert [(size.count, size.by_hand) for size in inbox.sizes([scope])] == [(16, False)]


def test_an_upgrade_ends_retracted_findings_and_lists_defects_found_before(
    project, dented, stock, label, monkeypatch, transactional_db
):
    monkeypatch.setattr(type(project.workflow), "decided", lambda *_: None)
    (found,) = stock(1, start=50)
    label(dented[0], "ok")
    label(found, "defective")
    loader, key = MigrationLoader(None), ("renderings", "0003_hand_found")
    migration, state = loader.get_migration(*key), loader.project_state(key, at_end=False)
    with transaction.atomic():
        for step in (migration.unapply, migration.apply):
            with connection.schema_editor() as editor:
                step(state.clone(), editor)
        assert {finding.item for finding in Finding.objects.all()} == set(dented[1:])
        assert list(inbox.hand_found_items(project.scopes.all())) == [found]
        transaction.set_rollback(True)


def test_a_faults_export_is_in_the_audit_log(project, dented, api, reviewer):
    fault = project.faults.get()
    api(reviewer).get(f"{API}/faults/{fault.pk}/export/?format=jsonl")
    entry = AuditEntry.objects.get(action=AuditAction.EXPORT)
    assert (entry.by, entry.project, entry.detail) == (
        reviewer,
        project,
        f"Fault number {fault.pk}, as jsonl",
    )
