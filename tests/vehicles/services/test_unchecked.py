from reviewapp.jobs import job_queue
from reviewapp.review import schedule
from reviewapp.training import unchecked, versions
from tests.vehicles.staged import photo


def test_imported_photos_are_unchecked_until_they_have_an_answer(project, bring, networks, run_jobs):
    files = {"V1/reference.png": photo(), "V1/a.png": photo(shot=1), "V1/b.png": photo(shot=2)}
    bring(files, labels="file,verdict\nV1/a.png,open\nV1/b.png,open\n")
    job_queue.cancel(job=project.jobs.get(state="queued"))
    assert unchecked.of(project) == unchecked.Unchecked(2, behind=True, stalled=True)
    unchecked.check(project=project)
    run_jobs()
    assert unchecked.of(project).up_to_date


def test_a_verification_is_not_unchecked_under_a_later_version(project, bring, verify, run_jobs):
    bring({f"V{n}/reference.png": photo(f"car {n}", f"P{n}") for n in range(10)})
    verify(photo(shot=1), photo())
    schedule.retrain(project=project)
    run_jobs()
    versions.activate(version=project.scopes.get().versions.get(number=2))
    assert unchecked.of(project).count == 0
    run_jobs()
    assert unchecked.of(project).up_to_date
