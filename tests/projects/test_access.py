import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.images import files
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project, Role
from reviewapp.training import schedule
from tests import addresses, pictures

PUBLIC = {"healthz", "readyz", "sign_in", "sign_out", "welcome", "schema", "api_docs"}
FOR_ANYONE_SIGNED_IN = PUBLIC | {"home", "account", "api:projects"}
IDS = ["item_id", "scope_id", "job_id", "version_id", "member_id", "fault_id"]


@pytest.fixture
def everywhere(project, owner, stock, learner, run_jobs, api):
    stock(20, labelled=16)
    schedule.retrain(project=project)
    run_jobs()
    addresses.confirm_a_fault(project, api(owner))
    return addresses.of(project)


def answers(client, paths, *, but):
    """The statuses of GET and POST, leaving out a method that the address does not have."""
    return {
        name: {method(path).status_code for method in (client.get, client.post)} - {405}
        for name, path in paths.items()
        if name not in but
    }


def test_without_a_sign_in_every_address_but_the_public_ones_is_closed(everywhere, client):
    for name, statuses in answers(client, everywhere, but=PUBLIC).items():
        assert statuses <= {302, 401}, name
        if statuses == {302}:
            assert client.post(everywhere[name]).url.startswith("/sign-in/"), name


def test_to_an_outsider_no_address_admits_that_the_project_exists(everywhere, outsider, signed_in):
    elsewhere = lifecycle.create(kind="renderings", slug="vans")
    lifecycle.set_role(project=elsewhere, user=outsider, role=Role.ADMIN)
    browser = signed_in(outsider)
    for name, statuses in answers(browser, everywhere, but=FOR_ANYONE_SIGNED_IN).items():
        assert statuses == (
            {403} if everywhere[name].startswith(("/people", "/new-", "/audit-log", "/metrics")) else {404}
        ), name
    assert "Cars" not in browser.get("/").text
    assert [found["slug"] for found in browser.get("/api/v1/projects/").json()] == ["vans"]


def test_ones_own_project_is_no_door_to_anothers_things(project, everywhere, outsider, signed_in):
    lifecycle.set_role(project=lifecycle.create(kind="renderings", slug="vans"), user=outsider, role="admin")
    others = addresses.of(project, slug="vans", sha256="0" * 64, **dict.fromkeys(IDS, 0))
    crossed = {
        name: path
        for name, path in addresses.of(project, slug="vans").items()
        if "/vans/" in path and path != others[name]
    }
    assert {"api:image", "api:job", "activate", "pin", "remove_member"} <= set(crossed)
    browser = signed_in(outsider)
    assert browser.get(crossed.pop("renderings:pile")).url == "/projects/vans/renderings/inbox/"
    for name, statuses in answers(browser, crossed, but=()).items():
        assert statuses == {404}, name


def test_every_page_opens_for_a_site_admin(everywhere, site_admin, signed_in):
    browser = signed_in(site_admin)
    for name in everywhere.keys() - {"welcome", "import_report", "renderings:close_up"}:
        assert browser.get(everywhere[name], follow=True).status_code in (200, 405), name


def test_only_an_admin_manages(project, everywhere, person, signed_in):
    managing = [
        *("settings", "set_member", "remove_member", "delete_project", "retrain", "activate", "pin"),
        *("cancel_job", "api:train", "api:activate", "api:cancel", "api:projects", "people", "invite"),
    ]
    for role in (Role.QA, Role.MODERATOR, Role.CLIENT):
        browser = signed_in(person(role, role))
        for name in managing:
            assert browser.post(everywhere[name], {"slug": "cars"}).status_code == 403, (role, name)
    assert Project.objects.exists()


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
