import pytest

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


def test_every_page_opens_and_survives_odd_input(paths, owner, signed_in):
    browser = signed_in(owner)
    fields = ["reference", "status", "before", "claim", "source", "name", "layer", "outcome", "round", "box"]
    for name, path in paths().items():
        assert browser.get(path).status_code in (200, 405) or name == "claims:chart", name
        for odd in ("a\0b", "9" * 30, "-1", "²", ""):
            sent = dict.fromkeys(fields, odd)
            assert max(browser.get(path, sent).status_code, browser.post(path, sent).status_code) < 500, name
