from reviewapp.claims.services import working_set
from reviewapp.jobs import job_queue
from reviewapp.training import unchecked, versions
from tests.claims import painted


def cancel_scoring(project):
    job_queue.cancel(job=project.jobs.get(state="queued"))


def test_photos_count_as_unchecked_only_within_the_working_set(
    project, bring, review, retrain, run_jobs, monkeypatch
):
    bring({f"old{n}/a.png": painted.photo(n, "front") for n in range(24)})
    first, *more = project.items.filter(split="training")[:8]
    for item in more:
        review(item, "front")
    retrain()
    monkeypatch.setattr(working_set, "RECENT", 2)
    review(first, "front")
    retrain()
    scope = project.scopes.get()
    assert scope.active_version.number == 2
    assert project.items.filter(prediction__version__number=1).exists()
    assert unchecked.of(project).up_to_date

    bring({f"new/{n}.png": painted.photo(100 + n, "front") for n in range(3)})
    cancel_scoring(project)
    assert unchecked.of(project).count == 3
    versions.activate(version=scope.versions.get(number=1))
    cancel_scoring(project)
    assert unchecked.of(project).count == 3 + 1
    unchecked.check(project=project)
    run_jobs()
    assert unchecked.of(project).up_to_date
