import json

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command

from reviewapp.projects.models import Item, Split
from reviewapp.renderings.worker.engine import RenderingsEngine
from reviewapp.review import queue, schedule
from reviewapp.review.models import Decision, Prediction
from reviewapp.training import versions
from reviewapp.training.models import ModelVersion
from tests import pictures

MODELS = "/projects/cars/models/"


def active(project):
    return project.scopes.get().active_version


def scored_by():
    return set(Item.objects.values_list("prediction__version", flat=True))


def test_training_scores_everything_and_puts_the_smallest_margin_first(project, stock, retrain, reviewer):
    stock(20)
    version = retrain(20)
    assert (active(project), scored_by()) == (version, {version.pk})
    handed = queue.take(project=project, reviewer=reviewer, count=20)
    margins = [Prediction.objects.get(pk=held.item_id).margin for held in handed if held.source != "audit"]
    assert len(margins) > 10
    assert margins == sorted(margins)


def test_a_version_records_its_decisions_and_none_is_ambiguous_or_held_out(project, stock, bring, retrain):
    bring({}, labels="file,label\n" + "".join(f"{item.path},ambiguous\n" for item in stock(4)))
    with default_storage.open(f"{retrain(30).folder}/version.json") as file:
        used = Decision.objects.filter(pk__in=json.load(file)["decisions"])
    assert set(used.values_list("label", "item__split")) == {("ok", "training"), ("defective", "training")}


def test_training_again_on_the_same_labels_makes_no_version(retrain, capsys):
    retrain(20)
    call_command("train", "cars")
    assert "nothing has changed since version 1" in capsys.readouterr().out
    assert ModelVersion.objects.count() == 1


def test_a_clearly_worse_version_is_kept_but_not_activated(project, retrain, learner, owner, signed_in):
    good = retrain(200)
    learner.inverted = True
    assert retrain() != good
    assert (active(project), scored_by()) == (good, {good.pk})
    assert "Not activated" in signed_in(owner).get(MODELS).text


def test_a_pinned_version_stays_active_and_listed_until_unpinned(project, retrain, owner, signed_in):
    first, browser = retrain(20), signed_in(owner)
    pin = f"/projects/cars/scopes/{first.scope_id}/pin/"
    browser.post(pin, {"version": first.pk})
    for _ in range(5):
        assert "pinned" in retrain().held_back
    listed = [version.number for version, _ in browser.get(MODELS).context["rows"][0]["versions"]]
    assert (active(project), listed) == (first, [6, 5, 4, 3, 1])
    browser.post(pin)
    assert retrain() == active(project)


def test_rollback_scores_everything_again_with_the_older_version(retrain, learner, run_jobs, owner, api):
    learner.inverted = True
    wrong = retrain(20)
    learner.inverted = False
    assert {retrain().pk} == scored_by()
    api(owner).post(f"/api/v1/projects/cars/versions/{wrong.pk}/activate/")
    run_jobs()
    assert scored_by() == {wrong.pk}
    assert all(item.prediction.label != item.label for item in Item.objects.all())
    listed = api(owner).get("/api/v1/projects/cars/versions/").json()
    assert [(version["number"], version["active"]) for version in listed] == [(2, False), (1, True)]


def test_the_import_command_returns_with_new_images_scored(retrain, tmp_path):
    version = retrain(20)
    call_command("import", "renderings", "cars", pictures.write(tmp_path, pictures.tiny_files(3, start=50)))
    assert (Item.objects.count(), scored_by()) == (23, {version.pk})


def test_an_image_replaced_during_training_is_scored_as_it_is_now(project, retrain, bring, learner):
    retrain(20)
    item = Item.objects.filter(label="ok", split=Split.TRAINING).first()
    learner.meanwhile = lambda _: bring({item.path: pictures.tiny(999, defective=True)})
    retrain()
    assert Prediction.objects.values_list("revision", "label").get(item=item) == (2, "defective")


def test_a_decision_remembers_what_the_model_said(stock, retrain, reviewer, api):
    (item,) = stock(1)
    retrain(20)
    said = api(reviewer).post(f"/api/v1/items/{item.pk}/decisions/", {"label": "ok"}).json()["model_said"]
    assert said == {"label": "defective", "score": pytest.approx(0.9), "version": 1}


def test_one_view_that_fails_does_not_keep_the_others_from_training(project, stock, learner, run_jobs):
    def fail_once(progress):
        del learner.meanwhile
        raise ValueError("Odd pixels.")

    stock(20, labelled=20, folder="front")
    stock(20, labelled=20, folder="rear", start=20)
    learner.meanwhile = fail_once
    schedule.retrain(project=project)
    (job,) = run_jobs("train")
    assert (job.state, ModelVersion.objects.get().scope.name) == ("failed", "rear")
    assert "front: ValueError: Odd pixels." in job.error


def test_a_damaged_active_version_is_replaced_by_retraining(project, retrain, stock, run_jobs):
    damaged = retrain(20)
    default_storage.delete(f"{damaged.folder}/inverted.json")
    stock(4, labelled=4, start=20)
    schedule.retrain(project=project)
    assert [job.state for job in run_jobs("train")] == ["done"]
    assert scored_by() == {active(project).pk} != {damaged.pk}


def test_a_version_from_far_fewer_labels_waits_for_an_admin(project, retrain, monkeypatch):
    whole = RenderingsEngine.training_set
    retrain(60)
    monkeypatch.setattr(RenderingsEngine, "training_set", lambda self, items: whole(self, items[2:]))
    slightly_fewer = retrain(0)
    monkeypatch.setattr(RenderingsEngine, "training_set", lambda self, items: whole(self, items[:20]))
    assert "far fewer labels than version 2" in retrain(0).held_back
    assert active(project) == slightly_fewer


def test_a_rollback_during_training_stands(project, retrain, learner):
    first, _ = retrain(20), retrain()
    learner.meanwhile = lambda _: versions.activate(version=first)
    assert "an admin activated version 1" in retrain().held_back
    assert (active(project), scored_by()) == (first, {first.pk})
