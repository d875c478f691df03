"""A labels file that was written for one image does not label the image that replaces it."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from reviewapp.imports import plan
from reviewapp.review import decisions
from reviewapp.watching import scanning, schedule
from tests import pictures

PATHS = [f"side/{name}.png" for name in "abcde"]
FIRST = {path: pictures.tiny(n) for n, path in enumerate(PATHS)}
# Three are mended and one is broken. The last stays as it is.
SECOND = FIRST | {path: pictures.tiny(10 + n) for n, path in enumerate(PATHS[:4])}
AS_WRITTEN = ["defective", "defective", "defective", "ok", "ok"]
ONLY_THE_UNCHANGED = ["", "", "", "", "ok"]


def table(labels):
    return "file,label\n" + "".join(f"{path},{label}\n" for path, label in zip(PATHS, labels, strict=True))


LABELS = table(AS_WRITTEN)


@pytest.fixture
def labels(project):
    return lambda: list(project.items.order_by("path").values_list("label", flat=True))


def test_repeated_labels_are_held_back_and_reported_until_they_are_meant(bring, labels):
    bring(FIRST, labels=LABELS)
    for dry_run in (True, False, False):
        report = bring(SECOND, labels=LABELS, dry_run=dry_run)
        assert "Labels held back: 4." in report.summary
        assert report.notes[0].endswith("(4): " + "; ".join(PATHS[:4]))
    assert labels() == ONLY_THE_UNCHANGED

    assert bring(SECOND, labels=LABELS, repeat_labels=True).labelled == 4
    assert labels() == AS_WRITTEN
    assert bring(SECOND, labels=LABELS).notes == []


def test_an_edited_row_applies_and_the_old_file_does_not_undo_it(bring, labels):
    bring(FIRST, labels=LABELS)
    assert bring(SECOND, labels=table(["ok", "ok", "defective", "defective", "ok"])).held_back == 1
    bring({}, labels=LABELS)
    assert labels() == ["ok", "ok", "", "defective", "ok"]


def test_a_label_stays_held_back_over_revisions_until_its_image_returns(bring, labels):
    bring(FIRST, labels=LABELS)
    bring(SECOND)
    bring({PATHS[0]: pictures.tiny(99), PATHS[1]: FIRST[PATHS[1]]}, labels=LABELS)
    assert labels() == ["", "defective", "", "", "ok"]


def test_an_export_does_not_label_later_revisions_with_what_people_said(
    project, bring, reviewer, labels, tmp_path
):
    bring(FIRST)
    for item in project.items.all():
        decisions.record(item=item, reviewer=reviewer, label="ok")
    call_command("export", "cars", "--out", tmp_path / "labels.csv")
    assert bring(SECOND, labels=(tmp_path / "labels.csv").read_text()).held_back == 4
    assert labels() == ONLY_THE_UNCHANGED


def test_a_revision_counts_however_a_spreadsheet_has_written_it(bring, labels):
    bring(FIRST)
    rows = zip(PATHS, ["1.0", "1E0", "2", "B", "1"], strict=True)
    bring(SECOND, labels="file,label,revision\n" + "".join(f"{path},ok,{cell}\n" for path, cell in rows))
    assert labels() == ["", "", "ok", "ok", "ok"]


def test_images_that_a_watch_has_replaced_count_too(
    project, bring, site_admin, run_jobs, labels, tmp_path, monkeypatch
):
    bring(FIRST, labels=LABELS)
    monkeypatch.setattr(scanning, "QUIET_SECONDS", 0)
    source = str(pictures.write(tmp_path, SECOND))
    schedule.add(project=project, source=source, pattern="", minutes=10, by=site_admin)
    run_jobs("watch")
    assert bring({}, labels=LABELS).held_back == 4
    assert labels() == ONLY_THE_UNCHANGED


def test_the_command_and_the_api_can_mean_them(bring, labels, api, reviewer, run_jobs, tmp_path):
    bring(FIRST, labels=LABELS)
    pictures.write(tmp_path, SECOND | {"labels.csv": LABELS.encode()})
    call_command(
        "import", "renderings", "cars", tmp_path, "--labels", tmp_path / "labels.csv", "--repeat-labels"
    )
    assert labels() == AS_WRITTEN

    bring({PATHS[0]: pictures.tiny(99)})
    for meant, label in ((False, ""), (True, "defective")):
        sent = {"labels": SimpleUploadedFile("labels.csv", LABELS.encode()), "repeat_labels": meant}
        api(reviewer).post("/api/v1/projects/cars/imports/", sent, format="multipart")
        (job,) = run_jobs("import")
        assert (labels()[0], job.result["held_back"]) == (label, int(not meant))


def test_a_broken_replacement_keeps_its_label_to_itself_however_many_files_are_refused(bring, labels):
    bring(FIRST, labels=LABELS)
    junk = {f"junk/{n}.png": b"" for n in range(plan.MAX_PROBLEMS_LISTED)}
    report = bring(junk | {PATHS[0]: b"broken"}, labels=f"file,label\n{PATHS[0]},ok\n").as_json()
    assert labels() == AS_WRITTEN
    assert (report["refused"], len(report["problems"])) == (len(junk) + 1, len(junk))
