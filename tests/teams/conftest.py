import pytest

from reviewapp.review import second_reviews


class Desk:
    """One person at the API."""

    def __init__(self, client):
        self.get, self.post = client.get, client.post

    def take(self, count=12, **selection):
        return self.post("/api/v1/projects/cars/queue/", {"count": count, **selection}).json()["items"]

    def held(self, **selection):
        return [card["id"] for card in self.take(**selection)]

    def decide(self, item, label, status=201, **more):
        response = self.post(f"/api/v1/items/{item.pk}/decisions/", {"label": label, **more})
        assert response.status_code == status, response.json()
        return response.json()

    def undo(self, item, status=201, **more):
        response = self.post(f"/api/v1/items/{item.pk}/undo/", more)
        assert response.status_code == status, response.json()
        return response.json()

    def second(self, item, label, **more):
        assert item.pk in self.held()
        return self.decide(item, label, **more)

    def disputes(self):
        return self.get("/api/v1/projects/cars/disagreements/").json()

    def settle(self, dispute, side):
        address = f"/api/v1/projects/cars/items/{dispute['item']}/settle/"
        return self.post(address, {"opinion": dispute[side]["id"]})

    def figures(self, query=""):
        return self.get(f"/api/v1/projects/cars/team/{query}").json()


@pytest.fixture
def desks(project, api, person, owner):
    """Two reviewers and an admin, in a project where everything gets a second opinion."""
    second_reviews.set_share(project=project, share=100)
    reviewers = [person(name, project.workflow.reviewer_role) for name in ("first", "second")]
    return [Desk(api(user)) for user in (*reviewers, owner)]


@pytest.fixture
def item(stock, desks):
    """The first reviewer has labelled it ok."""
    (item,) = stock(1)
    desks[0].take()
    desks[0].decide(item, "ok", note="Flawless")
    return item
