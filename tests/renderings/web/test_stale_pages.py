"""A page that was loaded before a colleague's change does not undo it unseen, and loses no note."""

from html.parser import HTMLParser

import pytest
from playwright.sync_api import expect

from reviewapp.renderings.services import faults
from reviewapp.renderings.services.grids import Ticked
from reviewapp.review import decisions

API = "/api/v1/projects/cars"
PAGES = "/projects/cars/renderings"


class Inputs(HTMLParser):
    """The values of a page's inputs by name, with every box ticked."""

    def __init__(self, page):
        super().__init__()
        self.values = {}
        self.feed(page.text)

    def handle_starttag(self, tag, attrs):
        found = dict(attrs)
        if tag == "input" and "name" in found:
            self.values.setdefault(found["name"], []).append(found.get("value") or "")


def answer(client, question, choice):
    return client.post(question.request["PATH_INFO"], dict(question.context[choice]))


def labels(project):
    return list(project.items.order_by("path").values_list("label", flat=True))


@pytest.fixture
def found(project, stock, owner):
    """Three renderings that the admin has labelled defective."""
    items = stock(3)
    for item in items:
        decisions.record(item=item, reviewer=owner, label="defective")
    return items


@pytest.fixture
def file_first(project, found, reviewer):
    def file(name="Dent"):
        ticked = Ticked({found[0].pk: 1})
        return faults.confirm(project=project, reviewer=reviewer, ticked=ticked, name=name, note="")[0]

    return file


@pytest.mark.parametrize("page", ["gallery/", "{item}/"])
def test_an_admin_is_asked_before_replacing_a_label_they_never_saw(
    project, stock, owner, reviewer, signed_in, page
):
    (item,), admin = stock(1), signed_in(owner)
    form = Inputs(admin.get(f"{PAGES}/{page.format(item=item.pk)}")).values
    decisions.record(item=item, reviewer=reviewer, label="defective", note="No mirror")
    question = admin.post(f"{PAGES}/gallery/relabel/", form | {"label": "ok"})
    assert (question.status_code, labels(project)) == (409, ["defective"])
    answer(admin, question, "overrule")
    assert labels(project) == ["ok"]
    assert "No mirror" in admin.get(f"{PAGES}/{page.format(item=item.pk)}").text


def test_confirming_a_group_can_keep_what_a_colleague_marked_ok(project, found, owner, site_admin, signed_in):
    admin = signed_in(owner)
    form = Inputs(admin.get(f"{PAGES}/inbox/by-hand/{found[0].scope_id}/")).values
    signed_in(site_admin).post(f"{PAGES}/gallery/relabel/", {"items": f"{found[0].pk}:1", "label": "ok"})
    question = admin.post(f"{PAGES}/inbox/confirm/", form | {"name": "Dent"})
    assert (question.status_code, project.faults.count()) == (409, 0)
    answer(admin, question, "keep")
    assert (labels(project), project.faults.get().findings.count()) == (["ok", "defective", "defective"], 2)


def test_the_api_confirms_nothing_over_a_changed_label(project, found, owner, api):
    (pile,) = api(owner).get(f"{API}/inbox/").json()
    decisions.record(item=found[0], reviewer=owner, label="ok")
    sent = {"name": "Dent", "items": pile["items"]}
    refused = api(owner).post(f"{API}/faults/", sent)
    assert (refused.status_code, project.faults.count()) == (409, 0)
    assert api(owner).post(f"{API}/faults/", sent | refused.json()["overrule_with"]).status_code == 201


@pytest.mark.parametrize(
    ("address", "sent", "choice", "filed"),
    [
        ("inbox/confirm/", {"name": "Hole"}, "keep", {"Dent": 1, "Hole": 2}),
        ("inbox/confirm/", {"name": "Hole"}, "overrule", {"Dent": 1, "Hole": 3}),
        ("gallery/relabel/", {"label": "ok"}, "keep", {"Dent": 1}),
        ("gallery/relabel/", {"label": "ok"}, "overrule", {"Dent": 0}),
    ],
)
def test_a_group_that_a_colleague_has_begun_to_confirm_asks(
    project, found, file_first, owner, signed_in, address, sent, choice, filed
):
    admin = signed_in(owner)
    form = Inputs(admin.get(f"{PAGES}/inbox/by-hand/{found[0].scope_id}/")).values
    file_first()
    question = admin.post(f"{PAGES}/{address}", form | sent)
    assert question.status_code == 409
    assert answer(admin, question, choice).status_code == 302
    assert {fault.name: fault.findings.count() for fault in project.faults.all()} == filed


def test_renaming_from_an_older_page_keeps_a_colleagues_state_and_note(
    file_first, reviewer, teammate, signed_in
):
    fault, first, second = file_first(), signed_in(reviewer), signed_in(teammate)
    address = f"{PAGES}/faults/{fault.pk}/"
    form = Inputs(second.get(address)).values | {"state": "open", "note": ""}
    closing = form | {"state": "fixed", "note": "Mended\r\nin the rig"}
    assert [first.post(address, closing).status_code for _ in range(2)] == [302, 302]
    question = second.post(address, form | {"name": "Deep dent"})
    assert question.status_code == 409
    assert "reviewer has saved this fault as “Dent”, fixed" in question.text
    answer(second, question, "overrule")
    fault.refresh_from_db()
    assert (fault.name, fault.state, fault.note) == ("Deep dent", "fixed", "Mended\nin the rig")


def test_two_faults_of_a_car_model_cannot_share_a_name(file_first, reviewer, signed_in):
    file_first("Dent")
    hole = file_first("Hole")
    signed_in(reviewer).post(f"{PAGES}/faults/{hole.pk}/", {"name": "dent", "state": "open"})
    hole.refresh_from_db()
    assert hole.name == "Hole"


def test_notes_outlive_a_reload_until_they_are_saved(project, found, owner, browse):
    page = browse(owner, f"{PAGES}/{found[0].pk}/")
    page.get_by_label("Note", exact=False).first.fill("A reflection")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator("[name=note]")).to_have_value("A reflection")
    assert labels(project)[0] == "defective"
    page.get_by_role("button", name="1 Ok").click()
    expect(page.get_by_role("list", name="Notes")).to_contain_text("owner")
    expect(page.locator("[name=note]")).to_have_value("")

    page.goto(group := f"{PAGES}/inbox/by-hand/{found[0].scope_id}/")
    page.locator("[name=note]").fill("Since the new rig")
    page.reload()
    page.get_by_label(f"Tick {found[1].path}").check()
    page.locator("[name=name]").fill("Dent")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("“Dent”")
    page.wait_for_load_state()
    page.goto(group)
    expect(page.locator("[name=note]")).to_have_value("")
    assert project.faults.get().note == "Since the new rig"
