import pytest

from reviewapp.projects import lifecycle
from tests import addresses
from tests.vehicles.staged import photo

FOR_DRIVERS = {"vehicles:capture", "vehicles:api_capture"}


@pytest.fixture
def paths(project, owner, on_file, verify):
    item_id = verify(photo(shot=1), vehicle="V1")["id"]
    return lambda **overrides: {
        name: path
        for name, path in addresses.of(project, item_id=item_id, **overrides).items()
        if name not in FOR_DRIVERS
    }


def statuses(client, path):
    return {client.get(path).status_code, client.post(path).status_code} - {405}


def test_strangers_and_members_of_another_project_get_nothing(paths, client, outsider, signed_in):
    lifecycle.set_role(project=lifecycle.create(kind="vehicles", slug="vans"), user=outsider, role="admin")
    browser, crossed = signed_in(outsider), paths(slug="vans")
    for name, path in paths().items():
        if name.startswith("vehicles:"):
            assert statuses(client, path) <= {302, 401}, name
            assert statuses(browser, path) == {404}, name
            if any(piece.isdigit() or len(piece) == 64 for piece in path.split("/")):
                assert statuses(browser, crossed[name]) == {404}, name


def test_a_client_or_a_qa_manager_decides_nothing(paths, person, signed_in):
    for role in ("client", "qa"):
        browser = signed_in(person(role, role))
        assert browser.get(paths()["vehicles:moderate"]).status_code == 403
        assert browser.post(paths()["api:decisions"], {"label": "approved"}).status_code == 403
    assert browser.post(paths()["vehicles:api_links"], {"vehicle": "V1"}).status_code == 403


def test_every_page_opens_and_survives_odd_input(paths, owner, signed_in):
    browser = signed_in(owner)
    fields = [
        "search",
        "verdict",
        "before",
        "after",
        "since",
        "wait",
        "language",
        "vehicle",
        "hours",
        "plate",
    ]
    for name, path in paths().items():
        if name.startswith("vehicles:") or name in (
            "models",
            "settings",
            "import",
            "api:items",
            "api:export",
        ):
            assert browser.get(path).status_code in (200, 405), name
            for odd in ("a\0b", "9" * 30, "-1", "²", "", "nan"):
                sent = dict.fromkeys(fields, odd)
                assert max(browser.get(path, sent).status_code, browser.post(path, sent).status_code) < 500, (
                    name
                )
