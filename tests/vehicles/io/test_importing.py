import pytest
from django.core.management import call_command

from ml.progress import silent
from reviewapp.base.refusals import Refused
from reviewapp.imports import importer
from reviewapp.imports.plan import ImportOptions, Report
from reviewapp.imports.sources import SourceFile
from reviewapp.projects import lifecycle
from reviewapp.vehicles.io import importing
from tests.vehicles.staged import photo

FILES = {
    "V1/a.png": photo(shot=1),
    "V1/b.png": photo("blue", shot=2),
    "V1/c.png": photo(shot=3),
    "V1/reference.png": photo(),
}
PAST = """Exported verdicts;;;
Photo;Driver ID;Licence plate;Vehicle ID;Verdict;Reason
V1/reference.png;D1;AB123CD;V1;;
V1/a.png;D1;AB123CD;V1;Approved;
V1/b.png;D9;XX1;V1;rejected;Different car
V1/c.png;D1;AB123CD;V1;;
"""


def on_file(project):
    rows = project.vehicles.order_by("external_id")
    return list(rows.values_list("external_id", "driver", "plate", "make_model", "reference__path"))


def test_without_a_table_folders_and_loose_photos_are_vehicles(project, bring):
    bring(FILES | {"V2.png": photo("a"), "images/V3.png": photo("b")})
    assert [(row[0], row[4]) for row in on_file(project)] == [
        ("V1", "V1/reference.png"),
        ("V2", "V2.png"),
        ("V3", "images/V3.png"),
    ]
    assert not project.verifications.exists()


@pytest.mark.parametrize(
    ("sent", "pattern", "path"),
    [
        ("fleet/V1/a.png", "", "V1/a.png"),
        ("V1/a.png", "", "V1/a.png"),
        ("D1/V1/a.png", "{driver}/{vehicle}/*", "D1/V1/a.png"),
    ],
)
def test_a_dropped_folder_keeps_its_name_only_if_that_tells_something(project, sent, pattern, path):
    options = ImportOptions(origin=sent.split("/")[0], packed=True, pattern=pattern)
    importer.run(project=project, entries=[SourceFile(sent, 0, "", photo)], options=options, progress=silent)
    assert [(row[0], row[4]) for row in on_file(project)] == [("V1", path)]


def test_a_pattern_and_a_table_without_photos_describe_vehicles(project, bring):
    bring({"D1/V1/x.png": photo()}, pattern="{driver}/{vehicle}/*")
    bring({}, options="vehicle,plate,make,model\nV1,AB 1,Kia,Rio\nV2,CD 2,,\n")
    assert on_file(project) == [("V1", "D1", "AB 1", "Kia Rio", "D1/V1/x.png"), ("V2", "", "CD 2", "", None)]


def test_photos_labelled_by_make_and_model_are_not_taken_for_one_car(project, bring):
    bring({"7/a.png": photo("a"), "7/b.png": photo("b")}, labels="file,class\n7/a.png,Rio\n7/b.png,Rio\n")
    assert [(row[0], row[3]) for row in on_file(project)] == [("7/a", "Rio"), ("7/b", "Rio")]


def test_past_verdicts_stand_and_open_photos_are_checked(project, bring, networks, run_jobs, queued, system):
    bring(FILES, labels=PAST)
    assert [job.error for job in run_jobs()] == [""]
    assert on_file(project) == [("V1", "D1", "AB123CD", "", "V1/reference.png")]
    found = project.verifications.order_by("item__path")
    assert [(v.verdict, v.advice) for v in found] == [
        ("approved", "approved"),
        ("rejected", "review"),
        ("approved", "approved"),
    ]
    assert found[1].item.decision.content["reason"] == "different_car"
    assert queued() == []
    feed = system.get("/api/v1/projects/cars/verifications/changes/").json()["results"]
    assert [each["id"] for each in feed] == [found[2].pk]


def test_importing_again_doubles_nothing_and_undoes_nobody(project, bring, verify, run_jobs, rule):
    bring(FILES, labels=PAST)
    run_jobs()
    newer = verify(photo("green", "NEW1"), vehicle="V1")
    rule(newer, "approved", plate="NEW1", reference=True)
    before = on_file(project), list(project.items.order_by("pk").values_list("label", "decision"))
    for labels in (PAST, None):
        bring(FILES, labels=labels)
        assert (
            on_file(project),
            list(project.items.order_by("pk").values_list("label", "decision")),
        ) == before
    assert (project.verifications.count(), before[0][0][2]) == (4, "NEW1")


def test_a_photo_that_turns_out_rejected_stops_being_the_reference(project, bring):
    bring({"V1/a.png": photo()})
    bring({}, labels="file,verdict\nV1/a.png,rejected\n")
    assert project.vehicles.get().reference is None


def test_a_row_may_name_its_own_reference(project, bring, networks, run_jobs):
    files = {"new/1.png": photo(shot=1), "old/1.png": photo()}
    bring(files, labels="photo,reference,plate,verdict\nnew/1.png,old/1.png,ab-123-cd,approved\n")
    run_jobs()
    assert on_file(project) == [("AB123CD", "", "ab-123-cd", "", "old/1.png")]
    assert project.verifications.get().advice == "approved"


def test_doubtful_rows_are_reported_and_never_trusted(project, bring):
    rows = "V1/a.png,banana\nV1/b.png,approved\nV1/b.png,rejected\ngone.png,approved\n"
    report = bring({path: FILES[path] for path in ("V1/a.png", "V1/b.png")}, labels=f"file,verdict\n{rows}")
    assert len(report.notes) == 3
    assert project.vehicles.get().reference is None
    assert not project.decisions.exists()
    with pytest.raises(Refused, match="labels file"):
        bring(FILES, options=PAST)


def test_an_export_imports_as_the_same_vehicles_and_verdicts(project, bring, networks, run_jobs, tmp_path):
    bring(FILES, labels=PAST.replace("Different car", "=1+1"))
    run_jobs()
    for path, data in FILES.items():
        (tmp_path / "photos" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "photos" / path).write_bytes(data)
    call_command("export", "cars", "--out", table := tmp_path / "out.csv")
    assert "'=1+1" in table.read_text()
    call_command("import", "vehicles", "vans", tmp_path / "photos", "--labels", table)
    copy = lifecycle.named("vans")
    assert on_file(copy) == on_file(project)
    ours, theirs = (p.verifications.order_by("item__path") for p in (project, copy))
    assert [(v.verdict, v.driver) for v in ours] == [(v.verdict, v.driver) for v in theirs]
    lifecycle.delete(project=copy)


@pytest.mark.parametrize(
    "rows",
    [
        "file,verdict\nV1/a.png,\nV2/a.png,\n",
        "file,verdict\na.png,rejected\n",
        "file,reference,verdict\nV1/a.png,gone.png,rejected\nV2/a.png,gone.png,rejected\n",
        "file,reference,verdict\nV1/a.png,yes,banana\nV2/a.png,yes,pending\n",
    ],
)
def test_a_photo_whose_verdict_is_missing_or_in_doubt_is_no_reference(project, bring, rows):
    bring({"V1/a.png": photo(), "V2/a.png": photo("blue")}, labels=rows)
    assert [row[4] for row in on_file(project)] == [None, None]
    assert project.verifications.count() == 2


def test_a_refused_row_without_a_photo_puts_nothing_on_file(project, bring):
    bring({}, labels="vehicle,driver,plate,verdict\nV1,D1,AB1,approved\nV1,D9,XX1,rejected\n")
    assert on_file(project) == [("V1", "D1", "AB1", "", None)]


@pytest.mark.parametrize("options", [None, "file,plate,vehicle\nV1/reference.png,XX1,V1\nV1/a.png,XX1,V1\n"])
def test_a_later_import_without_verdicts_trusts_no_refused_or_waiting_photo(
    project, bring, networks, run_jobs, queued, options
):
    files = {"V1/reference.png": photo(), "V1/a.png": photo(shot=1)}
    bring(files, labels="file,verdict\nV1/reference.png,rejected\nV1/a.png,open\n")
    run_jobs()
    bring(files, options=options)
    assert on_file(project) == [("V1", "", "", "", None)]
    assert project.items.get(path="V1/reference.png").label == "rejected"
    assert queued() == [project.items.get(path="V1/a.png").pk]


def test_an_approval_does_not_pass_to_the_file_that_replaces_its_photo(
    project, bring, verify, run_jobs, rule
):
    bring({"V1/a.png": photo()}, labels="file,verdict\nV1/a.png,open\n")
    run_jobs()
    rule({"id": project.items.get().pk}, "approved")
    bring({"V1/a.png": photo("blue")})
    run_jobs()
    assert verify(photo("blue", shot=1), vehicle="V1")["codes"] == ["no_reference"]


def test_a_new_file_under_the_references_name_is_the_reference(bring, verify, run_jobs):
    for car in ("red", "blue"):
        bring({"V1/a.png": photo(car)})
    run_jobs()
    assert verify(photo("blue", shot=1), vehicle="V1")["verdict"] == "approved"


def test_an_import_cannot_replace_what_a_driver_sent(project, bring, verify, rule, standing):
    rule(sent := verify(photo(), vehicle="V1"), "rejected")
    report = bring({project.items.get().path: photo("blue")})
    assert (report.replaced, standing(sent)["verdict"]) == (0, "rejected")


def test_an_open_photo_that_is_also_on_file_is_a_spoof(project, bring, networks, run_jobs):
    bring(FILES | {"V1/z.png": FILES["V1/a.png"]}, labels="file,verdict\nV1/a.png,open\n")
    run_jobs()
    assert project.verifications.get().codes == ["spoof"]


def test_an_export_carries_what_is_on_file_now(project, bring, verify, rule, run_jobs, tmp_path):
    rule(verify(photo(), vehicle="V1", driver="D1", plate="AB128CD"), "approved", plate="AB123CD")
    bring({}, options="vehicle,driver,make_model\nV1,D2,Kia Rio\n")
    (file := tmp_path / "photos" / project.items.get().path).parent.mkdir(parents=True)
    file.write_bytes(photo())
    call_command("export", "cars", "--out", table := tmp_path / "out.csv")
    call_command("import", "vehicles", "vans", tmp_path / "photos", "--labels", table)
    assert on_file(lifecycle.named("vans")) == on_file(project)
    assert "AB128CD" in table.read_text()


def test_refusals_under_an_unknown_title_stop_the_import(project, bring):
    with pytest.raises(Refused, match="“Status” seems to hold verdicts"):
        bring(FILES, labels="file,Status\nV1/a.png,Declined\n")
    bring(FILES, labels="file,Status\nV1/a.png,active\n")
    assert project.vehicles.exists()


def test_more_photos_than_a_query_has_parameters_can_be_registered(project):
    paths = [f"V{n % 400}/{n}.png" for n in range(2**16)]
    files = [SourceFile(path, 0, "", bytes) for path in paths]
    importing.VehiclesImporter().plan(project, ImportOptions(), files, Report()).finish(silent)
    assert project.vehicles.count() == 400


def test_a_bad_cell_costs_its_photo_and_not_the_import(project, bring, post):
    persian = "می\u200cرود\u00a01"
    options = f"file,vehicle,driver\na.png,{persian},D1\nb.png,V2,D2\nc.png,V3,D\u202e3\n"
    labels = f"file,vehicle,verdict,plate\nb.png,V2,rejected,{'X' * 31}\n"
    report = bring({f"{name}.png": photo(name) for name in "abc"}, options=options, labels=labels)
    assert sorted(path for path, _ in report.problems) == ["b.png", "c.png"]
    assert post(photo(), vehicle=persian).status_code == 202
    assert on_file(project) == [(persian, "D1", "", "", "a.png")]
