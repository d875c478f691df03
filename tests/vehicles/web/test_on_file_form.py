"""What an approval puts on file, and what it leaves alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from reviewapp.base.refusals import Stale
from reviewapp.projects.models import Role
from reviewapp.review import decisions
from reviewapp.vehicles.web import evidence
from tests.vehicles.staged import photo


@pytest.fixture
def filed(project):
    return lambda: project.vehicles.values_list("plate", "driver", "reference").get()


@pytest.fixture
def form(project, moderator):
    """form(verification): what the moderator's screen starts with."""
    return lambda found: evidence.of(project.verifications.get(pk=found["id"]), moderator)["form"]


def test_no_approval_replaces_what_is_on_file_by_itself(on_file, verify, rule, filed, form):
    before = filed()
    assert verify(photo(shot=1), photo(shot=2), vehicle="V1", plate="ab123cd")["verdict"] == "approved"
    typo = verify(photo(shot=3), vehicle="V1", plate="AB124CD")
    stranger = verify(photo("blue", "XY1"), vehicle="V1", driver="D2", plate="XY1")
    for found in (typo, stranger):
        assert form(found)["defaults"]["plate"] == "AB-123-CD"
        rule(found, "approved")
    assert form(stranger)["defaults"] == {"plate": "AB-123-CD", "driver": False, "reference": False}
    assert filed() == before


def test_each_choice_replaces_its_own_field_and_outlives_approving_again(on_file, verify, rule, filed, desk):
    reference, found = filed()[2], verify(photo("blue", "XY1"), vehicle="V1", driver="D2")
    rule(found, "approved", plate="XY 1")
    assert filed() == ("XY 1", "D1", reference)
    rule(found, "approved", reference=True)
    rule(found, "approved", driver=True, plate="")
    rule(found, "approved", note="Sold to D2.")
    assert filed() == ("XY 1", "D2", found["id"])
    rule(found, "approved", reference=False)
    assert filed() == ("XY 1", "D2", reference)
    rule(found, "rejected")
    assert filed() == ("AB-123-CD", "D1", reference)
    for _ in range(2):
        desk.post(f"/api/v1/items/{found['id']}/undo/")
    assert filed() == ("XY 1", "D2", found["id"])


def test_an_old_approval_overrides_a_later_one_only_when_chosen_again(on_file, verify, rule, filed, desk):
    old, new = (verify(photo(car, shot=1), vehicle="V1") for car in ("blue", "green"))
    rule(old, "approved", plate="OLD1", reference=True)
    rule(new, "approved", plate="NEW1", reference=True)
    rule(old, "approved", note="Looked again.")
    rule(old, "rejected")
    desk.post(f"/api/v1/items/{old['id']}/undo/")
    assert filed() == ("NEW1", "D1", new["id"])
    rule(old, "approved", reference=True)
    assert filed() == ("NEW1", "D1", old["id"])


@pytest.mark.parametrize(
    ("of_reference", "read", "declared", "plate"),
    [
        (None, "AB1", "ab 1", "ab 1"),
        (None, "AB1", "AB2", ""),
        ("AB1", "AB1", "AB2", "AB1"),
        ("AB1", "AB8", "", "AB1"),
    ],
)
def test_an_empty_plate_is_filled_as_shown_but_never_against_the_photos(
    bring, verify, rule, filed, form, of_reference, read, declared, plate
):
    if of_reference:
        bring({"V1.png": photo(plate=of_reference)})
    found = verify(photo(plate=read, shot=1), vehicle="V1", plate=declared)
    offered = form(found)["defaults"]["plate"]
    rule(found, "approved")
    assert filed()[0] == offered == plate


def test_a_verdict_on_a_file_that_has_changed_is_asked_about(verify, rule, filed, form, desk):
    first = verify(photo(), vehicle="V1", driver="D1")
    second = verify(photo("blue", "XY1"), vehicle="V1", driver="D2")
    ours, theirs = ({"on_file_etag": form(found)["on_file_etag"]} for found in (first, second))
    for _ in range(2):
        rule(first, "approved", **ours)
    sent = {"label": "approved", "plate": "XY1", **theirs}
    answer = desk.post(f"/api/v1/items/{second['id']}/decisions/", sent)
    assert answer.status_code == 409
    assert "would change the plate from AB123CD to XY1." in answer.json()["detail"]
    assert filed() == ("AB123CD", "D1", first["id"])
    rule(second, **sent | answer.json()["overrule_with"])
    assert filed() == ("XY1", "D1", first["id"])


def test_of_two_moderators_at_once_one_is_asked(project, verify, form, person, filed):
    seen = [form(verify(photo(car), vehicle="V1"))["on_file_etag"] for car in ("red", "blue")]

    def approve(item, etag, reviewer):
        try:
            more = {"reference": True, "on_file_etag": etag}
            return decisions.record(item=item, reviewer=reviewer, label="approved", more=more).item_id
        except Stale:
            return None
        finally:
            connection.close()

    people = [person(name, Role.MODERATOR) for name in "ab"]
    items = list(project.items.order_by("pk"))
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(approve, items, seen, people)) == {None, filed()[2]}


def test_choices_left_with_a_skip_or_an_undo_come_back(project, on_file, verify, rule, form, desk, owner):
    found = verify(photo("blue", shot=1), vehicle="V1")
    rule(found, "skip", plate="XY1", reference=True)
    assert form(found)["chosen"] == {"plate": "XY1", "reference": True}
    rule(found, "approved", plate="XY2")
    desk.post(f"/api/v1/items/{found['id']}/undo/")
    assert form(found)["chosen"] == {"plate": "XY2"}
    # A colleague is told, but their key must not file what they did not choose.
    theirs = evidence.of(project.verifications.get(), owner)
    assert (theirs["form"]["chosen"], [chosen for _, chosen in theirs["left_by_others"]]) == (
        {},
        [{"plate": "XY2"}],
    )


def test_a_corrected_plate_is_found_until_it_is_taken_back(verify, rule, desk, signed_in, moderator):
    def search(words):
        rows = signed_in(moderator).get("/projects/cars/vehicles/verifications/", {"search": words})
        return [row.pk for row in rows.context["rows"]]

    found = verify(photo(plate="AB128CD"))
    rule(found, "rejected", plate="AB 123 CD")
    assert search("ab-123-cd") == search("AB128CD") == [found["id"]]
    desk.post(f"/api/v1/items/{found['id']}/undo/")
    assert search("AB123CD") == []


def test_a_refused_verdict_changes_nothing(project, on_file, verify, rule, filed):
    found = verify(photo("blue", shot=1), vehicle="V1")
    before = filed(), project.decisions.count(), project.verifications.values().get()
    for bad in ({"plate": "--"}, {"driver": "D2"}, {"reference": "maybe"}, {"plate": "A\u202eB"}):
        rule(found, "approved", **{"reference": True} | bad, status=400)
    assert (filed(), project.decisions.count(), project.verifications.values().get()) == before
