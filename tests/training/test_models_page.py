import pytest

from reviewapp.auditlog.models import AuditEntry
from reviewapp.jobs import job_queue
from reviewapp.projects.models import Scope
from reviewapp.renderings.services import audits
from reviewapp.training import quarantine, views
from reviewapp.training.models import ModelVersion

PAGE = "/projects/cars/models/"


@pytest.fixture
def versions(project):
    """Six in each of two views, of which the first is active."""
    made = []
    for name in ("front", "side"):
        scope = project.scopes.create(name=name)
        for number in range(1, 7):
            made.append(
                scope.versions.create(
                    number=number, settings={}, seed=0, thresholds={}, label_count=0, metrics={}
                )
            )
            audits.save_frame(made[-1], [], [], {})
        scope.active_version = made[-6]
        scope.save()
    return made


def test_views_come_in_pages_each_with_its_newest_and_its_active_version(
    versions, owner, signed_in, monkeypatch
):
    def shown(query):
        rows = signed_in(owner).get(PAGE + query).context["rows"]
        return [(row["scope"].name, [version.number for version, _ in row["versions"]]) for row in rows]

    monkeypatch.setattr(views, "SCOPES_A_PAGE", 1)
    assert shown("?page=2") == [("side", [6, 5, 4, 3, 1])]
    assert shown(f"?scope={versions[-1].scope_id}") == [("side", [6, 5, 4, 3, 2, 1])]


def test_the_api_lists_all_versions_unless_asked_for_a_page(versions, owner, api):
    def ids(query):
        return [version["id"] for version in api(owner).get(f"/api/v1/projects/cars/versions/{query}").json()]

    assert ids("") == [version.pk for version in reversed(versions)]
    assert ids(f"?size=2&before={versions[5].pk}") == [versions[4].pk, versions[3].pk]


def test_the_page_reloads_only_once_a_job_has_ended(project, owner, signed_in):
    pages, job = signed_in(owner), job_queue.request(project=project, kind="train")
    poll = f"{PAGE}activity/?newest={pages.get(PAGE).context['newest']}"
    assert "HX-Refresh" not in pages.get(poll)
    job_queue.cancel(job=job)
    assert "HX-Refresh" in pages.get(poll)


def test_images_that_are_set_aside_are_listed_until_an_admin_has_them_tried_again(
    project, stock, owner, signed_in, monkeypatch
):
    pages, (fine, *bad) = signed_in(owner), stock(3)
    project.jobs.all().delete()
    project.images.exclude(pk=fine.image_id).update(set_aside=True)
    monkeypatch.setattr(quarantine, "MOST_LISTED", 1)
    page = pages.get(PAGE).text
    assert (sum(item.path in page for item in bad), fine.path in page, "and more" in page) == (1, False, True)

    page = pages.post(f"{PAGE}set-aside/retry/", follow=True).text
    assert "Try them again" not in page
    assert not project.images.filter(set_aside=True)
    assert {job.subject for job in project.jobs.all()} == {str(item.scope_id) for item in bad}


def form(browser, **fields):
    return {"etag": browser.get(PAGE).context["rows"][0]["etag"], **fields}


def standing(version):
    return Scope.objects.values_list("active_version__number", "pinned").get(pk=version.scope_id)


@pytest.mark.parametrize(
    ("action", "overruled"), [("activate", (2, False)), ("pin", (2, True)), ("delete", (5, False))]
)
def test_a_page_that_showed_another_active_version_asks_before_it_overrules(
    versions, owner, site_admin, signed_in, action, overruled
):
    ours, theirs, second = signed_in(owner), signed_in(site_admin), versions[1]
    path = f"{PAGE}{second.pk}/{action}/"
    if action == "pin":
        path = f"/projects/cars/scopes/{second.scope_id}/pin/"
    sent = form(ours, version=second.pk)
    theirs.post(f"{PAGE}{versions[4].pk}/activate/", form(theirs))
    asked = ours.post(path, sent)
    assert (asked.status_code, standing(second)) == (409, (5, False))
    assert ModelVersion.objects.kept().count() == 12
    assert "front uses version 5, which is not pinned. The last change was made by root." in asked.text
    for _ in range(2):
        assert ours.post(path, dict(asked.context["fields"])).status_code == 302
    assert standing(second) == overruled
    assert ModelVersion.objects.kept().count() == 12 - (action == "delete")


def test_an_api_caller_may_name_the_pin_that_it_saw(versions, owner, site_admin, signed_in, api):
    client, first = api(owner), versions[0]
    listed = client.get("/api/v1/projects/cars/versions/").json()[-2]
    signed_in(site_admin).post(f"/projects/cars/scopes/{first.scope_id}/pin/", {"version": first.pk})
    activate = f"/api/v1/projects/cars/versions/{listed['id']}/activate/"
    refused = client.post(activate, {"etag": listed["etag"]})
    assert (refused.status_code, standing(first)) == (409, (1, True))
    assert client.post(activate, refused.json()["overrule_with"]).status_code == 204
    assert standing(first) == (2, True)


def test_pinning_and_cancelling_are_logged_once_each(project, versions, owner, signed_in, api):
    browser, first, start = signed_in(owner), versions[0], AuditEntry.objects.latest("pk").pk
    training, scoring = (job_queue.request(project=project, kind=kind) for kind in ("train", "score"))
    for fields in ({"version": first.pk}, {"version": first.pk}, {}, {}):
        browser.post(f"/projects/cars/scopes/{first.scope_id}/pin/", fields)
    for _ in range(2):
        browser.post(f"/projects/cars/jobs/{training.pk}/cancel/")
    api(owner).post(f"/api/v1/projects/cars/jobs/{scoring.pk}/cancel/")
    logged = AuditEntry.objects.filter(pk__gt=start, by=owner, project=project).order_by("pk")
    assert list(logged.values_list("action", "detail")) == [
        ("version", "front: version 1 is pinned"),
        ("version", "front: version 1 is unpinned"),
        ("cancellation", f"Training, job {training.pk}"),
        ("cancellation", f"Scoring, job {scoring.pk}"),
    ]
