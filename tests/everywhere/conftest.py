"""A site with a project of each workflow, in which there is one of everything that has an address."""

from dataclasses import dataclass

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.accounts import invitations, tokens
from reviewapp.accounts.models import Invitation, User
from reviewapp.claims.models import Assessment
from reviewapp.erasure import retention
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project, Role
from reviewapp.vehicles.services import links
from reviewapp.webhooks import subscriptions
from tests import addresses, pictures
from tests.claims import painted
from tests.vehicles import staged


@dataclass
class Site:
    projects: list[Project]
    # By role, and also "site admin" and "outsider", who is an admin of the projects `other-KIND`.
    people: dict[str, User]
    # In a driver's link, and in an invitation.
    secret: str


@pytest.fixture
def site(learner, monkeypatch, run_jobs, api, tmp_path):
    painted.install(monkeypatch)
    staged.install(monkeypatch)
    people = {name: User.objects.create_user(name) for name in [*Role.values, "outsider"]}
    people["site admin"] = User.objects.create_user("root", is_superuser=True)
    bystander, projects = User.objects.create_user("bystander"), []
    for kind in ("renderings", "claims", "vehicles"):
        project = Project.objects.create(
            slug=kind, name=f"Our {kind}", kind=kind, salt="tests", retrain_every=0
        )
        # The member whom addresses name.
        lifecycle.set_role(project=project, user=bystander, role=Role.CLIENT)
        for role in Role.values:
            lifecycle.set_role(project=project, user=people[role], role=role)
        other = lifecycle.create(kind=kind, slug=f"other-{kind}")
        lifecycle.set_role(project=other, user=people["outsider"], role=Role.ADMIN)
        projects.append(project)
    renderings, claims, vehicles = projects
    admin = api(people["admin"])

    def post(path, body=None, client=admin, **more):
        response = client.post(f"/api/v1/{path}", body, **more)
        assert response.status_code < 300, response.content
        assert [job.error for job in run_jobs() if job.state != "done"] == []

    def bring(project, files, **tables):
        sent = {part: SimpleUploadedFile(f"{part}.csv", text.encode()) for part, text in tables.items()}
        sent |= {
            "files": [SimpleUploadedFile("x.png", data) for data in files.values()],
            "paths": list(files),
        }
        post(f"projects/{project.slug}/imports/", sent, format="multipart")

    files = pictures.tiny_files(20)
    bring(
        renderings,
        files,
        labels="file,label\n" + "".join(f"{p},{pictures.truth(p)}\n" for p in [*files][:16]),
    )
    post("projects/renderings/train/")
    addresses.confirm_a_fault(renderings, admin)

    bring(claims, {f"c{n}/a.png": painted.photo(100 + n, "front") for n in range(8)})
    for item in claims.items.order_by("pk")[:7]:
        post(f"items/{item.pk}/decisions/", painted.sent("front"), api(people["qa"]))
    post("projects/claims/train/")
    # The stand-in model is measured on nothing, so it has no chart of its own.
    assessment = Assessment.objects.get()
    assessment.figures["delta_miou"] = {"values": [0.1]}
    assessment.save()

    bring(vehicles, {"V1.png": staged.photo()}, options="file,driver,plate,vehicle\nV1.png,D1,AB-123-CD,V1\n")
    for vehicle in ("V1", "V2"):
        sent = {"photo": SimpleUploadedFile("x.png", staged.photo(shot=int(vehicle[1]))), "vehicle": vehicle}
        post("projects/vehicles/verifications/", sent, format="multipart")
    for project in projects:
        # Nothing runs the watch or sends to the webhook.
        project.watches.create(source=str(tmp_path))
        subscriptions.send_test(webhook=project.webhooks.create(url="https://receiver.invalid/", events=[]))
    for project in (claims, vehicles):
        retention.request_preview(project=project, by=people["admin"], days=30, undecided=False)
    _, link = links.issue(project=vehicles, vehicle="V1")
    secret = link.split("/")[-2]
    invitations.invite(user=bystander)
    Invitation.objects.update(digest=tokens.digest(secret))
    return Site(projects, people, secret)
