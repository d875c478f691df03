from itertools import count

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.projects import heldout
from reviewapp.projects.access import item_for
from reviewapp.projects.models import Permission, Project
from reviewapp.review import decisions, schedule
from tests.claims import painted

API = "/api/v1/projects/cars/claims/"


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
        item = item_for(reviewer, item.pk, may=Permission.REVIEW)
        return decisions.record(item=item, reviewer=reviewer, label="reviewed", more=painted.sent(*places))

    return record


@pytest.fixture
def send(project, api, person, run_jobs, trainings):
    """send(*photos): a claim through the API, as it stands once it is scored. Not a held-out one."""
    client = api(person("system", "client"))
    names = (f"N/{n}" for n in count())

    def post(*photos, reference=None, held_out=False):
        reference = reference or next(n for n in names if heldout.is_held_out(project, "", n) == held_out)
        files = [SimpleUploadedFile("image.png", data) for data in photos]
        opened = client.post(API, {"reference": reference, "photos": files}, format="multipart").json()
        assert opened["route"] == "person"
        run_jobs()
        return client.get(f"{API}{opened['id']}/").json()

    return post


@pytest.fixture
def trained(project, bring, review, retrain):
    """A model, with too little evidence for automation."""
    bring({f"old{n}/a.png": painted.photo(n, "front") for n in range(6)})
    for item in project.items.all():
        review(item, "front")
    retrain()


@pytest.fixture
def history(project, bring, review, retrain):
    """Fifty claims on which people agreed with the model: enough for a tolerance of 50%, not of 5%."""
    bring({f"old{n}/a.png": painted.photo(n, "front", doubt=0.2) for n in range(50)})
    for item in project.items.all():
        review(item, "front")
    retrain()


@pytest.fixture
def automated(project, history):
    project.options = {"tolerance": 50}
    project.save()
