from tests.webhooks.listening import listen


def test_training_and_confirming_reach_webhooks_once(project, request, retrain, api, reviewer):
    heard = listen(project)
    request.getfixturevalue("trained")
    retrain()
    assert [len(heard(event)) for event in ("model.stored", "model.activated")] == [1, 1]
    assert [data["count"] for data in heard("defect_group.found")] == [100]
    (pile,) = api(reviewer).get("/api/v1/projects/cars/inbox/").json()
    for items in (pile["items"][:40], pile["items"][40:]):
        api(reviewer).post("/api/v1/projects/cars/faults/", {"name": "Red door", "items": items})
        retrain()
    assert [data["count"] for data in heard("defect_group.confirmed")] == [40]
    assert heard("defect_group.found") == []
