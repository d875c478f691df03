import pytest

from reviewapp.renderings import audits
from reviewapp.training import jobs, second_chance, views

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
            audits.keep_frame(project, made[-1], [], [])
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
    pages, job = signed_in(owner), jobs.request(project=project, kind="train")
    poll = f"{PAGE}activity/?newest={pages.get(PAGE).context['newest']}"
    assert "HX-Refresh" not in pages.get(poll)
    jobs.cancel(job=job)
    assert "HX-Refresh" in pages.get(poll)


def test_images_that_are_set_aside_are_listed_until_an_admin_has_them_tried_again(
    project, stock, owner, signed_in, monkeypatch
):
    pages, (fine, *bad) = signed_in(owner), stock(3)
    project.jobs.all().delete()
    project.images.exclude(pk=fine.image_id).update(set_aside=True)
    monkeypatch.setattr(second_chance, "MOST_LISTED", 1)
    page = pages.get(PAGE).text
    assert (sum(item.path in page for item in bad), fine.path in page, "and more" in page) == (1, False, True)

    page = pages.post(f"{PAGE}set-aside/retry/", follow=True).text
    assert "Try them again" not in page
    assert not project.images.filter(set_aside=True)
    assert {job.subject for job in project.jobs.all()} == {str(item.scope_id) for item in bad}
