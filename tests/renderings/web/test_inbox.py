import csv
from dataclasses import replace
from io import StringIO

import numpy as np
import pytest
from django.db import connection
from django.urls import reverse
from playwright.sync_api import expect

from reviewapp.projects import lifecycle
from reviewapp.renderings.models import Fault
from reviewapp.renderings.services import fault_reports, inbox, root_cause
from reviewapp.review import decisions, predictions
from reviewapp.review.models import Prediction
from tests import pictures
from tests.colour_learner import ColourModel

API = "/api/v1/projects/cars"
PAGES = "/projects/cars/renderings"


@pytest.fixture
def confirm(api, reviewer, trained):
    def post(count=None, name="Red door"):
        (pile,) = api(reviewer).get(f"{API}/inbox/").json()
        items = sorted(pile["items"], key=lambda item: item["file"])[:count]
        return api(reviewer).post(f"{API}/faults/", {"name": name, "items": items}).json()

    return post


def test_a_pile_is_confirmed_in_one_grid_and_the_unticked_stay(project, trained, reviewer, browse):
    page = browse(reviewer, f"{PAGES}/inbox/")
    page.get_by_text("100 renderings").click()
    expect(page.locator("main")).to_contain_text("trim = sport in 100 of these 100")
    page.get_by_label("Tick side/C0099-bad.png").uncheck()
    page.keyboard.press("n")
    page.keyboard.type("<b>Red door")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("“<b>Red door”")
    fault = project.faults.get()
    left = {member.item.path for member in inbox.waiting(project.scopes.all())}
    assert "side/C0099-bad.png" in left
    assert fault.findings.count() == 100 - len(left) > 40
    assert not fault.findings.exclude(item__label="defective").exists()


def test_a_fault_exports_with_its_configurations_options(api, reviewer, confirm):
    fault = confirm(name="=1+1")
    assert [(cause["option"], cause["value"]) for cause in fault["causes"]] == [("trim", "sport")]
    answer = api(reviewer).get(f"{API}/faults/{fault['id']}/export/")
    rows = list(csv.DictReader(StringIO(b"".join(answer.streaming_content).decode())))
    assert len(rows) == 100
    assert {(row["fault"], row["trim"]) for row in rows} == {("'=1+1", "sport")}
    assert rows[0]["configuration"] == "C0000-bad"


def test_an_export_holds_no_cursor_between_its_rows(project, confirm, monkeypatch):
    monkeypatch.setattr(fault_reports, "EXPORT_BATCH", 7)
    confirm(20)
    columns, rows = fault_reports.table(project.faults.get())
    first = next(rows)
    with connection.cursor() as cursor:
        cursor.execute("SELECT name FROM pg_cursors WHERE name <> ''")
        assert cursor.fetchall() == []
    files = [row[columns.index("file")] for row in (first, *rows)]
    assert files == sorted(set(files))
    assert len(files) == 20


def test_the_rest_of_a_known_fault_is_offered_under_its_name(project, confirm, retrain):
    first = confirm(40)
    retrain()
    scopes = list(project.scopes.all())
    (summary,) = inbox.summaries(scopes, inbox.sizes(scopes))
    assert (summary.count, summary.cluster.resembles.name) == (60, "Red door")
    assert confirm(name="red DOOR")["id"] == first["id"]
    assert not inbox.by_cluster(scopes)


def test_new_renders_show_whether_a_fault_is_gone(
    project, api, reviewer, signed_in, confirm, bring, run_jobs
):
    fault = confirm(3)
    again = {
        "side/C0000-bad.png": pictures.tiny(1000),
        "side/C0003-bad.png": pictures.tiny(1001, defective=True),
    }
    bring(again)
    run_jobs()
    (now,) = api(reviewer).get(f"{API}/faults/").json()
    assert now["configurations"] == 3
    assert now["renderings"] == {"not rendered again": 1, "still there": 1, "probably gone": 1}
    fixed = project.items.get(path="side/C0000-bad.png")
    assert (fixed.label, fixed.revision, fixed.decisions.get().revision) == ("", 2, 1)

    pages = signed_in(reviewer)
    listed = pages.get(f"{PAGES}/faults/{fault['id']}/").context["findings"]
    assert [finding.status for finding in listed] == ["still there", "probably gone", "not rendered again"]
    pages.post(f"{PAGES}/faults/{fault['id']}/", {"name": "Red door", "state": "fixed"})
    assert Fault.objects.get().state == "fixed"
    assert "marked fixed, but still there" in pages.get(f"{PAGES}/sign-off/").text

    bring({"side/C0003-bad.png": pictures.tiny(1002), "side/C0006-bad.png": pictures.tiny(1003)})
    run_jobs()
    assert "No new render shows this fault" in pages.get(f"{PAGES}/faults/{fault['id']}/").text
    assert "Open faults: 0" in pages.get(f"{PAGES}/sign-off/").text


def test_a_client_cannot_confirm_or_close_a_fault(api, person, signed_in, confirm, trained):
    fault, client = confirm(3), person("system", "client")
    sent = {"name": "x", "items": [{"id": trained[33].pk, "revision": 1}]}
    assert api(client).post(f"{API}/faults/", sent).status_code == 403
    closing = signed_in(client).post(f"{PAGES}/faults/{fault['id']}/", {"name": "x", "state": "fixed"})
    assert closing.status_code == 403


def test_an_unfamiliar_batch_is_queued_by_example_and_not_forwarded(
    project, trained, bring, run_jobs, monkeypatch, api, signed_in, reviewer
):
    usual = ColourModel.score

    def strange(model, renderings, progress):
        return replace(usual(model, renderings), unfamiliar=np.ones(len(renderings), bool))

    monkeypatch.setattr(ColourModel, "score", strange)
    bring({f"side/new{n}.png": pictures.tiny(2000 + n, defective=True) for n in range(60)})
    run_jobs()
    assert inbox.waiting(project.scopes.all()).count() == 100
    assert "60 renderings look unlike anything" in signed_in(reviewer).get(f"{PAGES}/inbox/").text
    head = api(reviewer).post(f"{API}/queue/", {"count": 12}).json()["items"]
    examples = [item for item in head if item["chosen_by"] == "drift"]
    assert len(examples) == 8
    assert all("new" in item["file"] for item in examples)


def test_a_disputed_label_is_offered_once_and_never_a_held_out_one(project, trained, owner, signed_in):
    sure = project.items.filter(label="", prediction__score__gte=inbox.DISPUTED)
    wrong, held_out = sure.filter(split="training").first(), sure.filter(split="held_out").first()
    for item in (wrong, held_out):
        decisions.record(item=item, reviewer=owner, label="ok")
    pages = signed_in(owner)

    def offered():
        return [card["id"] for card in pages.get(f"{PAGES}/gallery/?only=disputed").context["cards"]]

    assert offered() == [wrong.pk]
    pages.post(
        f"{PAGES}/gallery/relabel/", {"items": f"{wrong.pk}:1", "label": "ok", "source": "second_look"}
    )
    assert offered() == []


def predict_again(**outputs):
    for prediction in Prediction.objects.all():
        vars(prediction).update(outputs)
        predictions.store(prediction.version_id, [prediction.item], [prediction])


def test_an_unfamiliar_new_render_does_not_clear_a_fault(api, reviewer, confirm, bring, run_jobs):
    confirm(1)
    bring({"side/C0000-bad.png": pictures.tiny(1000)})
    run_jobs()
    predict_again(label="defective", details={"box": [0.9, 0.9, 1, 1]})
    assert api(reviewer).get(f"{API}/faults/").json()[0]["renderings"] == {"gone, but defective elsewhere": 1}
    predict_again(unfamiliar=True)
    assert api(reviewer).get(f"{API}/faults/").json()[0]["renderings"] == {
        "rendered again, not judged yet": 1
    }


def test_a_large_piles_cause_says_that_it_comes_from_a_sample(trained, signed_in, reviewer, monkeypatch):
    address = reverse("renderings:pile_cause", args=["cars", trained[33].pk])
    assert (
        "in 100 of these 100 configurations (100%), against 0 of 200" in signed_in(reviewer).get(address).text
    )
    monkeypatch.setattr(root_cause, "MOST_COMPARED", 60)
    assert (
        "in 60 of a random 60 of these configurations (100%), against 0 of"
        in signed_in(reviewer).get(address).text
    )


def test_the_inbox_api_can_be_read_a_few_at_a_time(api, reviewer, confirm):
    (whole,) = api(reviewer).get(f"{API}/inbox/").json()
    (part,) = api(reviewer).get(f"{API}/inbox/?items=5&piles=1&view=side").json()
    assert (len(whole["items"]), part) == (100, whole | {"items": whole["items"][:5], "count": 100})
    assert api(reviewer).get(f"{API}/inbox/?view=front").json() == []


def test_a_project_with_piles_and_faults_can_be_deleted(project, confirm):
    confirm(3)
    lifecycle.delete(project=project)
    assert not Fault.objects.exists()


def test_a_lone_unfamiliar_rendering_is_forwarded(project, trained, bring, run_jobs, monkeypatch):
    usual = ColourModel.score

    def one_strange(model, renderings, progress):
        return replace(usual(model, renderings), unfamiliar=np.arange(len(renderings)) == 0)

    monkeypatch.setattr(ColourModel, "score", one_strange)
    bring({f"side/new{n}.png": pictures.tiny(2000 + n, defective=True) for n in range(10)})
    run_jobs()
    assert (inbox.waiting(project.scopes.all()).count(), inbox.drift(project, project.scopes.all())) == (
        110,
        [],
    )


def test_an_option_that_only_splits_one_fault_into_two_piles_is_no_cause(project, trained):
    defects = project.items.filter(path__contains="bad")
    one_paint = list(defects.filter(group__details__paint="p1").values_list("pk", flat=True))
    assert [(c.option, c.value) for c in root_cause.suspects(one_paint).causes] == [("trim", "sport")]
