import re

import pytest

from tests.vehicles.staged import photo

PAGES = "/projects/cars/vehicles/verifications/"
# What is particular to a verification, or to a request, whatever the checks said.
INCIDENTAL = re.compile(r'[0-9a-f]{16,}|\d+|value="\w{64}"|"file": "[^"]*"')


@pytest.mark.parametrize(
    ("options", "other"),
    [
        ({"shadow": True}, {"car": "blue", "plate": "XY1", "screen": True}),
        ({"audit_share": 100}, {"car": None, "plate": None, "faults": ["blurred"]}),
    ],
)
def test_a_moderator_is_sent_the_same_whatever_the_checks_said(
    project, bring, verify, desk, signed_in, moderator, erase, options, other
):
    bring({"V1.png": photo()})
    project.options = options
    project.save()
    browser, seen = signed_in(moderator), []
    for data in (photo(shot=1), photo(shot=2, **other)):
        found = verify(data, vehicle="V1")
        card = desk.post("/api/v1/projects/cars/next/")
        addresses = card.json()["evidence_url"], f"{PAGES}{found['id']}/", PAGES
        answers = [card, desk.get(f"/api/v1/projects/cars/verifications/{found['id']}/")]
        texts = [answer.text for answer in (*answers, *map(browser.get, addresses))]
        seen.append((found["checks"], [INCIDENTAL.sub("", text) for text in texts]))
        erase(found)
    (checks, texts), (other_checks, other_texts) = seen
    assert checks != other_checks
    assert texts == other_texts


def test_shadow_mode_keeps_the_order_of_arrival_and_what_the_records_say(
    project, on_file, verify, queued, signed_in, moderator, rule
):
    project.options = {"shadow": True}
    project.save()
    poor = verify(photo(shot=1, faults=["too_dark"]), vehicle="V1")
    resent = verify(photo(edit=1), vehicle="V1", driver="D2")
    assert queued() == [poor["id"], resent["id"]]
    page = signed_in(moderator).get(f"{PAGES}{resent['id']}/evidence/").text
    assert ("Sent before" in page, "<p>D1</p>" in page, "Too dark" in page) == (True, True, False)
    rule(poor, "retake")
    assert "Too dark" in signed_in(moderator).get(f"{PAGES}{poor['id']}/evidence/").text


@pytest.fixture
def erase(project, owner, api):
    def remove(found):
        assert (
            api(owner).delete(f"/api/v1/projects/cars/erase/verification/?id={found['id']}").status_code
            == 202
        )

    return remove
