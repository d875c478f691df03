from reviewapp.claims.models import Assessment
from reviewapp.claims.services import working_set
from reviewapp.review import queue
from tests.claims import painted


def test_a_new_version_leaves_old_claims_as_they_are_but_not_one_with_new_photos(
    project, bring, review, retrain, send, monkeypatch
):
    bring({f"taught{n}/a.png": painted.photo(n, "front") for n in range(8)})
    for item in project.items.all():
        review(item, "front")
    retrain()
    old, reopened = (send(painted.photo(n, "front")) for n in (20, 21))
    newest = send(painted.photo(22, "front"), held_out=True)
    monkeypatch.setattr(working_set, "RECENT", 0)
    monkeypatch.setattr(working_set, "EVIDENCE", 1)
    review(project.items.filter(split="training").first(), "rear")
    retrain()
    send(painted.photo(23, "rear"), reference=reopened["reference"])

    def read_by(claim):
        return set(
            project.items.filter(group=claim["id"]).values_list("prediction__version__number", flat=True)
        )

    assert (read_by(old), read_by(reopened), read_by(newest)) == ({1}, {2}, {2})
    assert set(project.claims.filter(pk__gte=old["id"]).values_list("reason", flat=True)) == {
        old["reason"]["code"]
    }
    assert len(Assessment.objects.get(version__number=2).held_out_results) == 1


def test_an_older_claim_that_waits_comes_before_a_recent_one_that_is_settled(
    project, automated, send, reviewer, monkeypatch
):
    monkeypatch.setattr(working_set, "RECENT", 1)
    waiting, settled = send(painted.photo(90)), send(painted.photo(91, "front"))
    assert (waiting["route"], settled["route"]) == ("person", "automatic")
    (first,) = queue.take(project=project, reviewer=reviewer)
    assert first.item_id == waiting["photos"][0]["id"]
