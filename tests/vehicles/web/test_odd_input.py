import pytest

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
