from reviewapp.base import paging
from reviewapp.vehicles.services import overview
from tests.vehicles.staged import photo

PAGES = "/projects/cars/vehicles/"


def test_lists_go_on_over_pages_and_keep_their_filter(project, post, moderator, signed_in, monkeypatch):
    monkeypatch.setattr(paging, "PAGE", 2)
    first, second, _, third = (post(photo(shot=n), vehicle=v).json()["id"] for n, v in enumerate("AABA"))
    client = signed_in(moderator)
    for address in ("verifications/?search=A&", f"on-file/{project.vehicles.get(external_id='A').pk}/?"):
        newer = client.get(PAGES + address).context
        older = client.get(f"{PAGES}{address}before={newer['next']}").context
        assert [[row.pk for row in page["rows"]] for page in (newer, older)] == [[third, second], [first]]


def test_the_overview_counts_only_the_newest_that_drivers_sent(project, on_file, verify, rule, monkeypatch):
    monkeypatch.setattr(overview, "WINDOW", 3)
    old, agreed, overruled, _, imported = (verify(photo(shot=n), vehicle="V1") for n in range(1, 6))
    for found, label in ((old, "rejected"), (agreed, "approved"), (overruled, "retake")):
        rule(found, label)
    project.verifications.filter(pk=imported["id"]).update(imported=True)
    figures = overview.of(project)
    assert (figures.total, figures.automatic, figures.compared, figures.disagreeing) == (3, 3, 2, 1)
    assert [found.pk for found in figures.disagreements] == [overruled["id"]]
    # Photos that someone picked out are no random sample.
    assert figures.missing == "10 more approved and 10 more refused"
