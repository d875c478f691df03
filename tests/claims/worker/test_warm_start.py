"""Which retrains go on from the active version. The model is the instant one, and is always willing."""

import pytest
from django.core.files.storage import default_storage

from ml.segments import warm_start
from reviewapp.claims.models import UNUSABLE, Assessment
from reviewapp.claims.services import classes
from reviewapp.erasure import erasing
from reviewapp.projects import heldout
from reviewapp.projects.access import item_for
from reviewapp.projects.models import Permission, Split
from reviewapp.review import decisions
from reviewapp.review.models import Prediction
from reviewapp.training import versions
from tests.claims import painted


@pytest.fixture
def starts(monkeypatch, trained):
    """What each retrain has offered the model to go on from."""
    offered = []

    def plan(model, examples, *, names, new, read):
        offered.append(warm_start.Start(model, frozenset(), new, read))
        return offered[-1]

    monkeypatch.setattr(warm_start, "plan", plan)
    return offered


@pytest.fixture
def learned(project, reviewer, starts):
    """A photo whose label the first version learned from."""
    return item_for(reviewer, project.items.filter(split=Split.TRAINING).first().pk, may=Permission.REVIEW)


@pytest.fixture
def one_more(project, bring, review, retrain, starts):
    """one_more(): the version that follows another label."""
    names = (name for n in range(50) if not heldout.is_held_out(project, "", name := f"new{n}"))

    def train():
        path = f"{next(names)}/a.png"
        bring({path: painted.photo(100 + project.items.count() + len(starts), "front")})
        review(project.items.get(path=path), "front")
        retrain()
        return project.scopes.get().versions.latest("number")

    return train


def test_a_retrain_goes_on_from_the_active_version_and_scores_the_project(
    project, one_more, starts, api, owner
):
    version = one_more()
    (start,) = starts
    assert (len(start.new), len(start.read)) == (1, version.label_count - 1)
    assert start.new.isdisjoint(start.read)
    assert Prediction.objects.filter(version=version).count() == project.items.count()
    assert len(Assessment.objects.get(version=version).training_results) == version.label_count
    listed = api(owner).get("/api/v1/projects/cars/versions/").json()
    assert {row["number"]: row["started_from"] for row in listed} == {1: None, 2: 1}


def test_after_a_rollback_no_ordinary_prediction_passes_for_out_of_fold(project, one_more, starts, run_jobs):
    one_more()
    versions.activate(version=project.scopes.get().versions.get(number=1))
    run_jobs()
    assert one_more().started_from == 1
    assert (len(starts[-1].new), len(starts[-1].read)) == (2, 0)


def test_a_corrected_label_is_learned_and_both_count_as_learned_from(
    learned, review, reviewer, one_more, starts
):
    first, second = learned.decision_id, review(learned, "rear").pk
    version = one_more()
    assert (version.started_from, len(starts[-1].new)) == (1, 2)
    assert {first, second} <= versions.decision_ids(version)
    decisions.undo(item=learned, reviewer=reviewer)
    assert one_more().started_from is None


@pytest.mark.parametrize(
    "change", ["erased", "unusable", "replaced", "import undone", "new class", "damaged"]
)
def test_what_must_be_forgotten_or_has_changed_starts_afresh(
    change, project, learned, one_more, owner, reviewer, bring, review
):
    active = project.scopes.get().active_version
    match change:
        case "erased":
            erasing.erase(
                project=project, kind=erasing.kind_of(project, "claim"), id=learned.group_id, by=owner
            )
        case "unusable":
            decisions.record(item=learned, reviewer=reviewer, label=UNUSABLE, note="Blurred")
        case "replaced":
            bring({learned.path: painted.photo(77, "rear")})
            review(learned, "rear")
        case "import undone":
            active.undone_imports = [1]
            active.save()
        case "new class":
            classes.add(project=project, layer="damage", name="rust spot")
        case "damaged":
            default_storage.delete(f"{active.folder}/version.json")
    version = one_more()
    assert (version.number, version.started_from) == (2, None)
