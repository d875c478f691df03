"""What Undo does for every workflow, tried on renderings."""

import pytest
from django.core.files.storage import default_storage

from reviewapp.images import files
from reviewapp.jobs import job_queue
from reviewapp.renderings.models import HeldOutLabel
from reviewapp.review import schedule, second_reviews
from reviewapp.review.models import Prediction
from reviewapp.training.models import ModelVersion
from reviewapp.undoing import restoring
from reviewapp.undoing import undo as undoing
from tests import pictures
from tests.pictures import tiny

pytestmark = pytest.mark.usefixtures("learner")
A, B, C = "side/A.png", "side/B.png", "side/C.png"


def labels(**said):
    return "file,label\n" + "".join(f"side/{name}.png,{label}\n" for name, label in said.items())


def test_an_undone_import_leaves_nothing_and_can_be_made_again(project, bring, undo, state):
    empty, sent = state(), {"labels": labels(A="ok"), "options": "configuration,paint\nA,red\n"}
    first = bring({A: tiny(1), B: tiny(2)}, **sent)
    original = files.name(project, "originals", project.images.earliest("pk").sha256)
    assert default_storage.exists(original)
    assert undo()["counts"] == {"removed": 2, "restored": 0, "labels": 1, "options": 0}
    assert (state(), project.scopes.count(), default_storage.exists(original)) == (empty, 0, False)
    assert bring({A: tiny(1), B: tiny(2)}, **sent) == first
    assert default_storage.exists(original)


def test_earlier_images_labels_and_options_come_back(project, bring, undo, state, decide):
    bring({A: tiny(1), B: tiny(2), C: tiny(3)}, labels=labels(B="ok"), options="configuration,paint\nA,red\n")
    decide(A, "defective", note="a hole")
    before = state()
    sent = {
        "labels": labels(A="ok", B="defective", C="ok"),
        "options": "configuration,paint,trim\nA,blue,x\n",
    }
    second = bring({A: tiny(4), "side/D.png": tiny(2)}, **sent)
    assert undo()["counts"] == {"removed": 1, "restored": 1, "labels": 3, "options": 1}
    assert state() == before
    assert all(default_storage.exists(files.name(project, "originals", sha)) for sha, _ in before["images"])
    assert bring({A: tiny(4), "side/D.png": tiny(2)}, **sent) == second


def test_the_earlier_image_waits_for_its_second_opinion_again(project, bring, undo, decide):
    second_reviews.set_share(project=project, share=100)
    bring({A: tiny(1)})
    decide(A, "ok")
    bring({A: tiny(2)})
    assert project.second_reviews.get().state == "closed"
    undo()
    assert project.second_reviews.get().state == "waiting"


def test_held_out_labels_are_as_before(project, stock, bring, undo):
    items = stock(30, labelled=15)
    before = set(HeldOutLabel.objects.values_list("item", "revision", "label", "checked"))
    bring({}, labels="file,label\n" + "".join(f"{item.path},ambiguous\n" for item in items))
    assert 0 < len(before) < HeldOutLabel.objects.count()
    undo()
    assert set(HeldOutLabel.objects.values_list("item", "revision", "label", "checked")) == before


def test_what_people_have_worked_on_is_named_and_kept(project, bring, undo, decide, api, owner):
    paths = [f"side/{name}.png" for name in "ABCDE"]
    bring({path: tiny(n) for n, path in enumerate(paths)}, labels=labels(A="ok", D="defective"))
    decide(A, "defective")
    decide(B, "skip", note="is this a reflection?")
    decide(C, "skip")
    fault = {"name": "Hole", "items": [{"id": project.items.get(path=paths[3]).pk, "revision": 1}]}
    assert api(owner).post("/api/v1/projects/cars/faults/", fault).status_code == 201
    assert [kept["files"] for kept in undo()["keeps"]] == [[A, B], [paths[3]]]
    assert dict(project.items.values_list("path", "label")) == {A: "defective", B: "", paths[3]: "defective"}


def test_what_a_later_import_builds_on_goes_once_that_is_undone(project, bring, undo, state):
    empty = state()
    bring({A: tiny(1), B: tiny(2), C: tiny(3)})
    bring({A: tiny(4)}, labels=labels(B="ok"))
    first, second = project.imports.order_by("pk")
    assert [kept["files"] for kept in undo(first)["keeps"]] == [[A, B]]
    undo(second)
    assert undo(first)["counts"]["removed"] == 2
    assert state() == empty


def test_a_second_undo_does_not_touch_the_same_files_imported_again(project, bring, undo, state):
    sent = {"labels": labels(A="ok"), "options": "configuration,paint\nB,red\n"}
    bring({B: tiny(2)})
    bring({A: tiny(1)}, **sent)
    record = project.imports.latest("pk")
    undo(record)
    bring({A: tiny(1)}, **sent)
    before = state()
    assert undo(record)["takes_back"] == []
    assert (state(), project.jobs.filter(kind="undo").count()) == (before, 1)


def test_work_after_the_confirmation_is_kept(project, bring, owner, decide, run_jobs):
    bring({A: tiny(1), B: tiny(2)})
    undoing.request(record=project.imports.get(), by=owner)
    decide(A, "ok")
    run_jobs("undo")
    assert dict(project.items.values_list("path", "label")) == {A: "ok"}


def test_an_undo_that_breaks_off_is_completed_by_the_next(project, stock, owner, run_jobs, undo, monkeypatch):
    stock(5, labelled=2)
    real = restoring.take_back
    steps = iter([real, None])
    with monkeypatch.context() as patch:
        patch.setattr(undoing, "BATCH", 2)
        patch.setattr(restoring, "take_back", lambda *given: next(steps)(*given))
        undoing.request(record=project.imports.get(), by=owner)
        assert [job.state for job in run_jobs("undo")] == ["failed"]
    assert (project.items.count(), project.imports.get().undone_at) == (3, None)
    assert undo()["counts"]["removed"] == 3
    assert not project.items.exists()


def test_versions_that_learned_from_it_are_marked_and_retraining_replaces_them(
    project, stock, bring, undo, run_jobs, api, owner, signed_in
):
    def train():
        schedule.retrain(project=project, user=owner)
        assert [job.error for job in run_jobs() if job.state != "done"] == []

    def marks():
        listed = api(owner).get("/api/v1/projects/cars/versions/").json()
        return [(version["active"], version["undone_imports"]) for version in reversed(listed)]

    items = stock(40, labelled=16)
    train()
    bring({}, labels="file,label\n" + "".join(f"{i.path},{pictures.truth(i.path)}\n" for i in items[16:]))
    record = project.imports.latest("pk")
    train()
    assert undo()["versions"] == [ModelVersion.objects.get(number=2).pk]
    assert marks() == [(False, []), (True, [record.pk])]
    assert signed_in(owner).get("/projects/cars/models/").text.count("learned from an undone import") == 1
    # It has far fewer labels than the active version, and the very same as the first.
    train()
    assert marks() == [(False, []), (False, [record.pk]), (True, [])]


def test_the_pages_of_a_view_that_has_a_model_and_no_images_left_still_open(
    project, stock, undo, run_jobs, owner, signed_in
):
    stock(20, labelled=16)
    schedule.retrain(project=project, user=owner)
    run_jobs()
    undo()
    for page in ("renderings", "renderings/inbox", "renderings/gallery", "renderings/label", "models"):
        assert signed_in(owner).get(f"/projects/cars/{page}/").status_code == 200
    stock(20, labelled=16)
    assert [job.error for job in run_jobs() if job.state != "done"] == []


def test_a_rendering_is_not_compared_with_one_that_has_gone(project, stock, undo, run_jobs, owner, api):
    def nearest():
        return api(owner).get(f"/api/v1/items/{item.pk}/").json()["nearest_ok_url"]

    (item,) = stock(1, start=100)
    good = stock(20, labelled=16)[1]
    schedule.retrain(project=project, user=owner)
    run_jobs()
    Prediction.objects.filter(item=item).update(details={"box": None, "nearest_ok": good.image.sha256})
    assert nearest()
    undo()
    assert nearest() is None


def test_a_training_that_is_under_way_starts_again(project, stock, owner, run_jobs):
    stock(20, labelled=16)
    training = schedule.retrain(project=project, user=owner)
    assert job_queue.claim(project.jobs.filter(pk=training.pk)).token
    undoing.request(record=project.imports.get(), by=owner)
    run_jobs("undo")
    training.refresh_from_db()
    assert (training.state, training.token) == ("queued", None)


def test_a_page_that_shows_an_undone_image_cannot_label_the_next_one(project, bring, undo, api, reviewer):
    for image in (1, 2):
        bring({A: tiny(image)})
    seen = project.items.get()
    undo()
    bring({A: tiny(3)})
    answer = api(reviewer).post(
        f"/api/v1/items/{seen.pk}/decisions/", {"label": "ok", "revision": seen.revision}
    )
    assert (answer.status_code, project.items.get().label) == (409, "")
    undo()
    assert project.items.get().revision == 1
