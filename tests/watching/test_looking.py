import os
import shutil
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from reviewapp.imports import sources
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.models import Project
from reviewapp.watching import scanning, schedule
from reviewapp.watching.models import Seen, Watch
from tests import pictures


@pytest.fixture
def watch(project, site_admin, tmp_path, monkeypatch):
    monkeypatch.setattr(scanning, "QUIET_SECONDS", 0)
    return schedule.add(project=project, source=str(tmp_path), pattern="", minutes=10, by=site_admin)


@pytest.fixture
def look(run_jobs, monkeypatch):
    """look(watch): the names of the files that it read."""
    read, real = set(), sources._read_file
    monkeypatch.setattr(
        sources, "_read_file", lambda at, *rest: read.add(at.split("/")[-1]) or real(at, *rest)
    )

    def once(watch):
        read.clear()
        schedule.request_scan(watch=watch)
        (job,) = run_jobs("watch")
        watch.refresh_from_db()
        assert job.state == ("failed" if watch.trouble else "done"), job.error
        return set(read)

    return once


def test_good_and_bad_files_are_read_once_and_again_when_they_change(project, watch, look, tmp_path):
    good = pictures.tiny(1)
    pictures.write(tmp_path, {"side/a.png": good, "side/b.png": good[:60], "side/c.png.part": good})
    assert look(watch) == {"a.png", "b.png"}
    assert (watch.files, watch.added, project.items.get().path) == (2, 1, "side/a.png")
    project.jobs.exclude(kind="watch").delete()

    assert look(watch) == look(watch) == set()
    assert (watch.added, watch.problems) == (1, [["side/b.png", "the image is damaged or truncated"]])
    assert [job.kind for job in project.jobs.all()] == ["watch"]

    pictures.write(tmp_path, {"side/a.png": pictures.tiny(2) + b"\0", "side/b.png": good})
    assert look(watch) == {"a.png", "b.png"}
    assert (watch.added, watch.replaced, watch.problems) == (1, 1, [])


def test_a_file_being_written_waits_and_so_do_those_beside_it(
    project, watch, look, tmp_path, monkeypatch, time_machine
):
    monkeypatch.setattr(scanning, "QUIET_SECONDS", 10)
    ages = {"done/a.png": 60, "busy/a.png": 60, "busy/b.png": 1, "busy/old.png": 600}
    now = time.time()
    listed = [
        sources.SourceFile(path, 1, "stamp", lambda age=age: pictures.tiny(age), now - age)
        for path, age in ages.items()
    ]
    monkeypatch.setattr(sources, "walk", lambda root: iter(listed))
    time_machine.move_to(now, tick=False)
    look(watch)
    assert (watch.waiting, {item.path for item in project.items.all()}) == (2, {"done/a.png", "busy/old.png"})
    time_machine.shift(10)
    assert watch.due_at <= timezone.now()
    look(watch)
    assert (watch.waiting, project.items.count()) == (0, 4)


def test_a_file_that_changes_after_it_was_listed_is_left_for_the_next_look(
    project, watch, look, tmp_path, monkeypatch
):
    pictures.write(tmp_path, {"a.png": pictures.tiny(1)})
    listed = list(sources.walk(tmp_path))
    pictures.write(tmp_path, {"a.png": pictures.tiny(2) + b"\0"})
    with monkeypatch.context() as stale:
        stale.setattr(sources, "walk", lambda root: iter(listed))
        look(watch)
    assert not project.items.exists()
    look(watch)
    assert (watch.added, watch.left_out) == (1, 0)


def test_an_erased_file_stays_away_even_if_touched_or_watched_anew(
    project, watch, look, tmp_path, site_admin
):
    pictures.write(tmp_path, {"side/AB-123.png": pictures.tiny(1)})
    look(watch)
    project.items.all().delete()
    look(watch)
    os.utime(tmp_path / "side/AB-123.png", (0, 0))
    assert look(watch) == {"AB-123.png"}
    schedule.remove(watch=watch)
    again = schedule.add(project=project, source=str(tmp_path), pattern="", minutes=1, by=site_admin)
    assert look(again) == set()
    assert not project.items.exists()
    assert "AB-123" not in str([*Seen.objects.values(), *Watch.objects.values(), *Job.objects.values()])


def test_two_watches_never_replace_each_others_images(
    project, watch, look, tmp_path, tmp_path_factory, site_admin
):
    pictures.write(tmp_path, {"side/a.png": pictures.tiny(1)})
    look(watch)
    folder = pictures.write(tmp_path_factory.mktemp("other"), {"side/a.png": pictures.tiny(2)})
    other = schedule.add(project=project, source=str(folder), pattern="", minutes=1, by=site_admin)
    look(other)
    assert (project.items.get().revision, other.left_out) == (1, 1)


def test_a_large_folder_comes_in_batches_that_keep_a_claim_together(look, tmp_path, site_admin, monkeypatch):
    monkeypatch.setattr(scanning, "QUIET_SECONDS", 0)
    monkeypatch.setattr(scanning, "BATCH", 2)
    sizes, run = [], scanning.importer.run
    claims = lifecycle.create(kind="claims", slug="motor")
    watch = schedule.add(project=claims, source=str(tmp_path), pattern="", minutes=1, by=site_admin)
    monkeypatch.setattr(scanning.importer, "run", lambda **k: sizes.append(len(k["entries"])) or run(**k))
    pictures.write(
        tmp_path, pictures.tiny_files(3, folder="K1") | pictures.tiny_files(3, folder="K2", start=3)
    )
    look(watch)
    assert (sizes, watch.added, claims.claims.count()) == ([3, 3], 6, 2)


def test_a_folder_that_is_missing_or_has_become_a_link_to_our_own_says_so(watch, look, tmp_path, settings):
    shutil.rmtree(tmp_path)
    look(watch)
    assert watch.trouble == f"{tmp_path} can't be read: No such file or directory."
    tmp_path.symlink_to(settings.HOME)
    assert look(watch) == set()
    assert "own data folder" in watch.trouble
    tmp_path.unlink()
    pictures.write(tmp_path, {"caf\udce9.png": pictures.tiny(1)})
    look(watch)
    assert (watch.trouble, watch.problems[0][0]) == ("", "caf\ufffd.png")


def test_a_look_is_asked_for_once_when_it_is_due(project, watch, time_machine):
    project.jobs.all().delete()
    schedule.request_due()
    assert not project.jobs.exists()
    time_machine.move_to(timezone.now() + timedelta(minutes=10))
    schedule.request_due()
    assert project.jobs.filter(kind="watch").delete()[0] == 1
    schedule.request_due()
    assert not project.jobs.exists()


def test_a_claim_knows_of_its_damaged_photo_that_came_first(project, watch, look, tmp_path):
    Project.objects.update(kind="claims")
    pictures.write(tmp_path, {"K1/a.png": pictures.tiny(1)[:60]})
    look(watch)
    pictures.write(tmp_path, {"K1/b.png": pictures.tiny(2)})
    look(watch)
    assert project.claims.get().unreadable == ["K1/a.png"]


def test_what_a_failed_look_brought_is_not_read_again(project, watch, look, tmp_path, run_jobs, monkeypatch):
    pictures.write(tmp_path, {"side/a.png": pictures.tiny(1)})
    with monkeypatch.context() as broken:
        broken.setattr("reviewapp.imports.importer._bring_labels", None)
        schedule.request_scan(watch=watch)
        assert [job.state for job in run_jobs("watch")] == ["failed"]
    assert (project.items.count(), look(watch)) == (1, set())
