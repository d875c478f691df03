import pytest
from django.apps import apps

from reviewapp.erasure import purging
from reviewapp.projects import label_counts
from reviewapp.projects.access import item_for
from reviewapp.projects.models import Permission
from reviewapp.review import decisions
from reviewapp.review.models import QueueEntry

API = "/api/v1/projects/cars/past-imports/"


@pytest.fixture
def undo(project, owner, api, run_jobs, monkeypatch):
    """undo(record=the newest): what the API said beforehand. The job has run, and has done just that."""
    monkeypatch.setattr(purging, "GRACE_SECONDS", 0)
    client = api(owner)

    def run(record=None):
        address = f"{API}{(record or project.imports.latest('pk')).pk}/undo/"
        said = client.get(address).json()
        job = client.post(address, {"etag": said["etag"]}).json()
        ran = run_jobs("undo")
        assert [job.error for job in ran + run_jobs() if job.state != "done"] == []
        if ran:
            result = project.jobs.get(pk=job["id"]).result
            assert result["taken_back"] == said["takes_back"]
            assert result["kept"] == [kept["what"] for kept in said["keeps"]]
        _check_whole(project)
        return said

    return run


def _check_whole(project):
    for model in apps.get_models():
        for key in (f for f in model._meta.concrete_fields if f.is_relation and not f.db_constraint):
            named = model._base_manager.filter(**{f"{key.attname}__isnull": False})
            lost = named.exclude(**{f"{key.attname}__in": key.related_model._base_manager.values("pk")})
            assert not lost.exists(), key
    labels = list(project.items.values_list("label", flat=True))
    assert sorted(label_counts.total(project).elements()) == sorted(labels)
    if project.workflow.queues_arrivals:
        queued = QueueEntry.objects.values_list("item", flat=True)
        assert sorted(queued) == sorted(project.items.filter(label="").values_list("pk", flat=True))


@pytest.fixture
def state(project):
    """state(): all that the core holds of the project's images and labels."""

    def read():
        fields = (
            "path",
            "scope__name",
            "group__name",
            "image__sha256",
            "revision",
            "split",
            "decision",
            "label",
        )
        return {
            "items": set(project.items.values_list(*fields)),
            "images": set(project.images.values_list("sha256", "held_out")),
            "groups": dict(project.groups.values_list("name", "details")),
            "decisions": set(project.decisions.values_list("pk", flat=True)),
        }

    return read


@pytest.fixture
def decide(project, owner):
    def record(path, label, **more):
        item = item_for(owner, project.items.get(path=path).pk, may=Permission.REVIEW)
        return decisions.record(item=item, reviewer=owner, label=label, **more)

    return record
