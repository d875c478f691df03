from reviewapp.training import versions
from reviewapp.training.models import ModelVersion
from tests.webhooks.listening import listen


def test_a_version_is_announced_when_stored_and_whenever_it_takes_over(project):
    scope, heard = project.scopes.create(family="GT", name="side"), listen(project)
    blank = {"settings": {}, "thresholds": {}, "metrics": {}, "seed": 0, "label_count": 30}
    first, second = (ModelVersion.objects.create(scope=scope, number=n, **blank) for n in (1, 2))
    versions.announce_stored(first)
    said = {"project": "cars", "id": first.pk, "number": 1, "model": "GT", "view": "side"}
    assert heard("model.stored") == [said | {"labels": 30, "held_back": None}]
    for version in (first, first, second, first):
        versions.make_active(version, by=None)
    assert [data["number"] for data in heard("model.activated")] == [1, 2, 1]
