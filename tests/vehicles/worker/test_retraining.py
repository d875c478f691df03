from itertools import count, islice

import pytest

from ml.vehicles.car.matching import Comparison, Matcher
from reviewapp.projects import heldout
from reviewapp.review import schedule
from reviewapp.vehicles.models import Assessment
from tests.vehicles.staged import photo


@pytest.fixture
def past(project, bring, networks, run_jobs):
    """past(vehicles, held_out): each with a reference, an approved photo and another car's."""

    def add(vehicles, *, held_out):
        names = (f"V{n}" for n in count() if heldout.is_held_out(project, "", f"V{n}") == held_out)
        files, rows = {}, "file,verdict\n"
        for name in islice(names, vehicles):
            files |= {f"{name}/reference.png": photo(name, name), f"{name}/a.png": photo(name, name, 1)}
            files[f"{name}/b.png"] = photo(f"not {name}", name)
            rows += f"{name}/a.png,approved\n{name}/b.png,rejected\n"
        bring(files, labels=rows)
        run_jobs()

    return add


@pytest.fixture
def retrain(project, run_jobs):
    def run():
        schedule.retrain(project=project)
        assert [job.error for job in run_jobs() if job.error] == []
        return project.scopes.get().versions.latest("number")

    return run


def test_it_learns_from_trusted_training_photos_only(project, past, retrain, networks, verify, rule):
    past(4, held_out=False)
    past(2, held_out=True)
    name = project.groups.filter(held_out=False).first().name
    rule(verify(photo(name, name, 7, screen=True), vehicle=name), "rejected", reason="spoof")
    rule(verify(photo(name, name, 1, edit=1), vehicle=name), "rejected", reason="spoof")
    inspected = len(networks["inspected"])
    retrain()
    training = set(project.groups.filter(held_out=False).values_list("name", flat=True))
    (examples,), (spoofed,) = networks["examples"], networks["spoofed"]
    # One of the four cars is set aside for the threshold.
    assert len(examples) == 6
    assert {example.load().colour for example in examples} < training
    assert sorted(spoofed) == [False] * 8 + [True]
    assert len(networks["inspected"]) == inspected


def test_a_version_without_evidence_waits_for_an_admin(project, past, retrain, owner, signed_in, verify):
    past(3, held_out=False)
    version, browser = retrain(), signed_in(owner)
    assert "10 more approved" in version.held_back
    assert project.scopes.get().active_version.number == 1
    assert browser.post(f"/projects/cars/models/{version.pk}/activate/").status_code == 302
    found = verify(photo(shot=1), photo())
    assert (found["verdict"], project.verifications.get(pk=found["id"]).version) == ("approved", version)


def test_a_version_with_evidence_is_compared_check_by_check(project, past, retrain, owner, signed_in):
    past(3, held_out=False)
    past(10, held_out=True)
    version = retrain()
    assert project.scopes.get().active_version == version
    contest = Assessment.objects.get(version=version).contest
    assert contest["ours"]["adds"] == contest["theirs"]["adds"] == {"same_car": 10}
    assert [rate[0] for rate in contest["ours"]["rates"]] == [1, 0]
    assert (
        "Version 1, active then"
        in signed_in(owner).get(f"/projects/cars/vehicles/versions/{version.pk}/").text
    )


@pytest.mark.parametrize(("similarity", "why"), [(1, "neither people"), (0, "clearly fewer")])
def test_a_worse_version_is_not_activated(project, past, retrain, monkeypatch, similarity, why):
    past(3, held_out=False)
    past(10, held_out=True)
    monkeypatch.setattr(Matcher, "compare", lambda *_: Comparison(similarity, False, {}))
    assert why in retrain().held_back
    assert project.scopes.get().active_version.number == 1


def test_first_photos_are_no_evidence_for_a_version(project, past, retrain, verify, rule):
    past(3, held_out=False)
    name = next(f"N{n}" for n in count() if heldout.is_held_out(project, "", f"N{n}"))
    rule(verify(photo(name, name), vehicle=name), "rejected")
    assert "10 more refused" in retrain().held_back
