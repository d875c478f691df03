import pytest

from reviewapp.renderings.models import ClusterMember
from reviewapp.renderings.services import events
from reviewapp.review.models import Prediction
from reviewapp.training.models import ModelVersion
from tests.webhooks.listening import listen

DOOR, WHEEL = [0.1, 0.1, 0.3, 0.3], [0.6, 0.6, 0.8, 0.8]


@pytest.fixture
def lay(project, stock):
    """lay((box, item numbers), ...): the sizes of the piles that a scoring with this result announces."""
    items, heard = stock(16), listen(project)
    scope = project.scopes.get()
    blank = {"settings": {}, "thresholds": {}, "metrics": {}, "seed": 0, "label_count": 0}
    version = ModelVersion.objects.create(scope=scope, number=1, **blank)
    opinion = {"score": 0, "uncertainty": 0, "margin": 0, "unfamiliar": False, "details": {}}
    Prediction.objects.bulk_create(
        Prediction(item=item, revision=1, version=version, project=project, scope=scope, **opinion)
        for item in items
    )

    def run(*piles, revision=1, resembles=None):
        project.items.update(revision=revision)
        Prediction.objects.update(revision=revision)
        scope.piles.all().delete()
        for box, numbers in piles:
            pile = scope.piles.create(box=box, resembles=resembles)
            ClusterMember.objects.bulk_create(
                ClusterMember(item=items[n], revision=revision, pile=pile, likeness=1, odd=False)
                for n in numbers
            )
        events.clusters_rebuilt(scope)
        return [data["count"] for data in heard("defect_group.found")]

    return run


def test_a_pile_is_news_once_however_it_grows_splits_or_comes_and_goes(lay):
    assert lay((DOOR, range(3)), (None, [15])) == [3]
    assert lay((DOOR, range(3))) == []
    assert lay((DOOR, range(8))) == []
    assert lay((DOOR, range(4)), (WHEEL, range(4, 8))) == []
    assert lay() == []
    assert lay((DOOR, range(7)), (WHEEL, range(7, 12))) == [5]


def test_new_renders_are_news_for_another_fault_or_one_that_had_gone(lay):
    assert lay((DOOR, range(4))) == [4]
    assert lay((DOOR, range(4)), revision=2) == []
    assert lay((WHEEL, range(4)), revision=3) == [4]
    assert lay(revision=4) == []
    assert lay((DOOR, range(4)), revision=5) == [4]


def test_a_fault_is_announced_when_confirmed_and_more_of_it_is_no_new_group(lay, project, reviewer):
    fault = project.faults.create(name="Red door", confirmed_by=reviewer)
    heard = listen(project)
    events.fault_confirmed(fault, 4)
    assert [(data["name"], data["count"]) for data in heard("defect_group.confirmed")] == [("Red door", 4)]
    assert lay((DOOR, range(4)), resembles=fault) == []
