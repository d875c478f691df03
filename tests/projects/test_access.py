import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.images import files
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Role
from tests import pictures


def test_an_outsider_is_not_told_of_the_project(project, outsider, signed_in):
    lifecycle.set_role(
        project=lifecycle.create(kind="renderings", slug="vans"), user=outsider, role=Role.ADMIN
    )
    browser = signed_in(outsider)
    assert "Cars" not in browser.get("/").text
    assert [found["slug"] for found in browser.get("/api/v1/projects/").json()] == ["vans"]


@pytest.mark.parametrize(
    ("role", "submits", "labels"),
    [("admin", True, True), ("qa", True, True), ("client", True, False), ("moderator", False, False)],
)
def test_what_each_role_may_do(project, stock, person, api, role, submits, labels):
    (item,), client = stock(1), api(person("someone", role))

    def upload(**parts):
        sent = {part: SimpleUploadedFile(part, data) for part, data in parts.items()}
        return client.post("/api/v1/projects/cars/imports/", sent, format="multipart").status_code

    assert client.get(files.url(project, item.image.sha256)).status_code == 200
    assert upload(files=pictures.tiny(9)) == (202 if submits else 403)
    assert upload(labels=b"file,label\n") == (202 if labels else 403)
    assert client.post("/api/v1/projects/cars/next/").status_code == (200 if labels else 403)
    decided = client.post(f"/api/v1/items/{item.pk}/decisions/", {"label": "ok"})
    assert decided.status_code == (201 if labels else 403)


def test_a_role_counts_from_when_it_is_given_until_it_is_removed(project, owner, outsider, signed_in, api):
    browser, program = signed_in(owner), api(outsider)
    browser.post("/projects/cars/members/", {"user": outsider.pk, "role": "qa"})
    assert program.get("/api/v1/projects/cars/").status_code == 200
    browser.post(f"/projects/cars/members/{outsider.memberships.get().pk}/remove/")
    assert program.get("/api/v1/projects/cars/").status_code == 404
