import pytest

from reviewapp.renderings import audits
from reviewapp.training import jobs, views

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
