from django.core.management import call_command

from reviewapp.jobs import job_queue
from reviewapp.training import pruning, unchecked, versions
from reviewapp.training.models import ModelVersion

RELEASED = "0005_job_by_subject"


def test_an_upgrade_finds_a_cancelled_rollback_and_prunes_no_version(project, retrain, monkeypatch):
    first, _ = retrain(20, automatic=True), retrain(automatic=True)
    versions.activate(version=first)
    job_queue.cancel(job=project.jobs.get(state="queued"))
    call_command("migrate", "training", RELEASED, verbosity=0)
    call_command("migrate", verbosity=0)

    assert unchecked.of(project) == unchecked.Unchecked(24, behind=True, stalled=True)
    assert first.scope.pending_scorings.exists()
    monkeypatch.setattr(pruning, "KEPT", 0)
    retrain(automatic=True)
    assert ModelVersion.objects.kept().count() == 3
    assert unchecked.of(project).up_to_date
