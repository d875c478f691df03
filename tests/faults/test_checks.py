"""The fault run's checks pass on a sound installation, and each fails when its promise is broken."""

from pathlib import Path

import httpx2
import pytest
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F

from benchmarks.faults import checks, report
from benchmarks.faults.callers import Answers
from benchmarks.faults.ledger import Decided, Ledger, Sent
from reviewapp.images import files
from reviewapp.jobs.models import Job
from reviewapp.projects.models import Item, LabelCount, Revision
from reviewapp.review import decisions, schedule
from reviewapp.review.models import Prediction, QueueEntry
from reviewapp.training.models import ModelVersion


@pytest.fixture
def ledger(project, stock, reviewer, learner, run_jobs):
    items = stock(20, labelled=16)
    made = decisions.record(item=items[-1], reviewer=reviewer, label="ok", key="a")
    schedule.retrain(project=project)
    run_jobs()
    return Ledger(
        decisions=[Decided(id=made.pk, item=made.item_id, key="a", action="label", label="ok")],
        uploads=[Sent(project="cars", name=item.path, sha256=item.image.sha256) for item in items],
        versions={ModelVersion.objects.get().pk},
    )


def broken(ledger):
    return " / ".join(each.promise for each in checks.findings(ledger, settled=True) if each.breaches)


def test_each_check_notices_its_own_breach(project, ledger):
    assert broken(ledger) == ""
    item, (decided,) = Item.objects.filter(label="")[0], ledger.decisions
    lost = Sent(project="cars", name="side/lost.png", sha256="0")
    harms = [
        (
            "decision is there once",
            lambda copy: copy.decisions.append(decided.model_copy(update={"key": "b"})),
        ),
        ("decision is there once", lambda copy: copy.decisions.clear()),
        ("upload is there once", lambda copy: copy.uploads.append(lost)),
        ("upload is there once", lambda _: Revision.objects.create(item=item, number=2, image=item.image)),
        ("Every version", lambda copy: copy.versions.add(0)),
        ("last decision", lambda _: Item.objects.filter(pk=decided.item).update(label="defective")),
        ("Tallies", lambda _: LabelCount.objects.update(count=F("count") + 1)),
        ("in the queue", lambda _: QueueEntry.objects.filter(item=item).delete()),
        ("Every job", lambda _: Job.objects.update(state="running")),
        ("Every job", lambda _: Job.objects.update(state="failed", error="")),
        ("its prediction", lambda _: Prediction.objects.filter(item=item).delete()),
    ]
    for promise, harm in harms:
        with transaction.atomic():
            harm(copy := ledger.model_copy(deep=True))
            assert promise in broken(copy)
            transaction.set_rollback(True)

    whole = checks.contents()
    default_storage.delete(f"{ModelVersion.objects.get().folder}/inverted.json")
    assert "loads and scores" in broken(ledger)
    assert report.compared(checks.contents(), whole).breaches
    assert report.compared(whole, checks.contents()).breaches
    assert not report.compared(whole, checks.contents(), pruned=ledger.versions).breaches
    Path(default_storage.path(files.name(project, "originals", item.image.sha256))).write_bytes(b"half")
    assert "match its hash" in broken(ledger)


@pytest.mark.parametrize(
    ("status", "headers", "breaches"),
    [(503, {"Retry-After": "5"}, 0), (503, {}, 1), (500, {"Retry-After": "5"}, 1)],
)
def test_a_bare_failure_is_a_breach(status, headers, breaches):
    answers, request = Answers(), httpx2.Request("GET", "http://127.0.0.1/")
    answers.note(httpx2.Response(status, headers=headers, text="It is not answering.", request=request))
    assert len(answers.finding().breaches) == breaches
