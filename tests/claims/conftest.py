import pytest

from reviewapp.projects.access import May, item_for
from reviewapp.projects.models import Project
from reviewapp.review import decisions
from reviewapp.training import schedule
from tests.claims import painted


@pytest.fixture
def project(db):
    return Project.objects.create(slug="cars", name="Cars", kind="claims", salt="tests", retrain_every=0)


@pytest.fixture
def trainings(monkeypatch):
    """Puts the instant model in the real one's place, and collects what it is trained on."""
    return painted.install(monkeypatch)


@pytest.fixture
def retrain(project, trainings, run_jobs):
    def run():
        schedule.retrain(project=project)
        assert [job.error for job in run_jobs() if job.state != "done"] == []

    return run


@pytest.fixture
def review(project, reviewer):
    """review(item, *places): a person marks both layers, with scratches in these places."""

    def record(item, *places):
        item = item_for(reviewer, item.pk, may=May.REVIEW)
        return decisions.record(item=item, reviewer=reviewer, label="reviewed", more=painted.sent(*places))

    return record
