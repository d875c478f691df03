from reviewapp.webhooks.models import Delivery
from tests.claims import painted
from tests.webhooks.listening import listen

API = "/api/v1/projects/cars/claims/"


def test_a_route_is_announced_when_set_or_changed_and_not_at_each_scoring(
    project, send, review, api, reviewer, request
):
    heard = listen(project)

    def news():
        return [(data["round"], data["route"], data["reason"]) for data in heard("claim.routed")]

    first = send(painted.photo(99, "front", doubt=0.9))
    assert news() == [(1, "person", "no_model")]
    assert Delivery.objects.get().group_id == first["id"]
    request.getfixturevalue("automated")
    assert news() == [(1, "person", "no_model")] * 50

    broken = send(painted.photo(100, "front"), b"broken off")
    sure = send(painted.photo(101, "front"))
    assert news() == [(broken["round"], "person", "unprocessed_photo"), (1, "automatic", "confident")]
    send(painted.photo(102, "rear", doubt=0.6), reference=sure["reference"])
    assert news() == [(2, "person", "unprocessed_photo"), (2, "person", "doubtful_damage")]

    escalated, contradicted = send(painted.photo(103, "front")), send(painted.photo(104, "front"))
    news()
    api(reviewer).post(f"{API}{escalated['id']}/close/", {"outcome": "escalated"})
    review(project.items.get(pk=contradicted["photos"][0]["id"]), "rear")
    assert news() == [(1, "person", "in_review")] * 2
