import pytest

from reviewapp.projects import lifecycle
from tests import addresses
from tests.claims import painted


@pytest.fixture
def paths(project, owner, bring, review, retrain):
    bring({f"c{n}/a.png": painted.photo(n, "front") for n in range(6)})
    for item in project.items.all():
        review(item, "front")
    retrain()
    return lambda **overrides: {
        name: path for name, path in addresses.of(project, **overrides).items() if name.startswith("claims:")
    }


def statuses(client, path):
    return {client.get(path).status_code, client.post(path).status_code} - {405}


def test_strangers_and_members_of_another_project_get_nothing(paths, client, outsider, signed_in):
    lifecycle.set_role(project=lifecycle.create(kind="claims", slug="vans"), user=outsider, role="admin")
    browser, crossed = signed_in(outsider), paths(slug="vans")
    for name, path in paths().items():
        assert statuses(client, path) <= {302, 401}, name
        assert statuses(browser, path) == {404}, name
        if any(piece.isdigit() for piece in path.split("/")):
            assert statuses(browser, crossed[name]) == {404}, name


def test_a_client_submits_and_reads_but_decides_nothing(paths, person, signed_in):
    browser, found = signed_in(person("system", "client")), paths()
    for name in ("close", "api_close", "review", "classes", "edit_class", "onnx", "outline", "prepare"):
        assert statuses(browser, found[f"claims:{name}"]) == {403}, name
    assert browser.get(found["claims:api_claim"]).status_code == 200


def test_every_page_opens_and_survives_odd_input(paths, owner, signed_in):
    browser = signed_in(owner)
    fields = ["reference", "status", "before", "claim", "source", "name", "layer", "outcome", "round", "box"]
    for name, path in paths().items():
        assert browser.get(path).status_code in (200, 405) or name == "claims:chart", name
        for odd in ("a\0b", "9" * 30, "-1", "²", ""):
            sent = dict.fromkeys(fields, odd)
            assert max(browser.get(path, sent).status_code, browser.post(path, sent).status_code) < 500, name
