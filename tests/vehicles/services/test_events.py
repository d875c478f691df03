from reviewapp.webhooks.models import Delivery
from tests.vehicles import staged
from tests.webhooks.listening import listen


def test_a_verdict_is_announced_when_given_changed_and_taken_back(project, verify, rule, desk):
    heard = listen(project)

    def news():
        return [(d["verdict"], d["reasons"], d["decided_by"]) for d in heard("verification.verdict")]

    checked = verify(staged.photo(), vehicle="V1", plate="AB123CD")
    assert news() == [("review", ["no_reference"], None)]
    rule(checked, "rejected")
    assert news() == [("rejected", ["not_accepted"], "person")]
    desk.post(f"/api/v1/items/{checked['id']}/undo/")
    assert news() == [("review", ["no_reference"], None)]
    rule(checked, "approved")
    rule(checked, "approved", plate="AB123CO")
    rule(checked, "approved", note="No news.")
    rule(checked, "approved", plate="AB123C0")
    assert [d["plate_corrected"] for d in heard("verification.verdict")] == [False, True, True]
    assert {
        (row.item_id, "AB123" in row.body) for row in Delivery.objects.exclude(event__startswith="model")
    } == {(checked["id"], False)}
