import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.projects.models import Project, Role
from tests.vehicles import staged

API = "/api/v1/projects/cars/verifications/"


@pytest.fixture
def project(db):
    """Audits next to nothing, so that only the tests that ask for audits meet them."""
    fields = {"salt": "tests", "retrain_every": 0, "options": {"audit_share": 1e-9}}
    return Project.objects.create(slug="cars", name="Cars", kind="vehicles", **fields)


@pytest.fixture
def networks(monkeypatch):
    return staged.install(monkeypatch)


@pytest.fixture
def moderator(person):
    return person("moderator", Role.MODERATOR)


@pytest.fixture
def system(person, api):
    return api(person("system", Role.CLIENT))


@pytest.fixture
def post(system):
    """post(photo, reference=, headers=, query=, **fields): the response."""

    def send(photo, reference=None, *, headers=None, query="", **fields):
        sent = {"photo": photo, "reference": reference}
        files = {name: SimpleUploadedFile("x.png", data) for name, data in sent.items() if data is not None}
        return system.post(API + query, files | fields, format="multipart", headers=headers)

    return send


@pytest.fixture
def standing(system):
    """standing(verification): as the API has it now, with its reasons' `codes`."""

    def read(verification):
        found = system.get(f"{API}{verification['id']}/").json()
        return found | {"codes": [reason["code"] for reason in found["reasons"]]}

    return read


@pytest.fixture
def verify(post, standing, networks, run_jobs):
    def checked(*photos, **fields):
        response = post(*photos, **fields)
        assert response.status_code == 202, response.json()
        assert [job.error for job in run_jobs("verify")] == [""]
        return standing(response.json())

    return checked


@pytest.fixture
def desk(api, moderator):
    return api(moderator)


@pytest.fixture
def rule(desk):
    """rule(verification, label, **fields): a moderator's verdict."""

    def decide(verification, label, *, status=201, **fields):
        response = desk.post(f"/api/v1/items/{verification['id']}/decisions/", {"label": label, **fields})
        assert response.status_code == status, response.json()

    return decide


@pytest.fixture
def queued(desk):
    """queued(): the ids that a moderator is handed, in order."""
    return lambda: [c["id"] for c in desk.post("/api/v1/projects/cars/queue/", {"count": 12}).json()["items"]]


@pytest.fixture
def on_file(bring, networks, run_jobs):
    """V1 is a red car with the plate AB123CD, driven by D1."""
    bring({"V1.png": staged.photo()}, options="file,driver,plate,vehicle\nV1.png,D1,AB-123-CD,V1\n")
    run_jobs()
