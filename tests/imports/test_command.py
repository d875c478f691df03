import struct
import unicodedata
import zipfile
import zlib

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from PIL import Image

from reviewapp.images import files as stored
from reviewapp.imports import importer, sources
from reviewapp.projects.models import Item, Project
from reviewapp.review import decisions
from tests import pictures


@pytest.fixture
def run(db, capsys):
    def command(path, *options):
        call_command("import", "renderings", "cars", path, *options)
        return capsys.readouterr().out

    return command


def labels():
    return dict(Item.objects.values_list("path", "label"))


def claiming_to_be(width, height):
    png = pictures.tiny(0)
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_good_files_go_in_and_each_other_is_named_with_its_reason(run, tmp_path):
    jpeg = pictures.encoded(Image.linear_gradient("L"), "JPEG")
    bad = {"cut.jpg": jpeg[: len(jpeg) // 2], "huge.png": claiming_to_be(18000, 14000), "text.jpg": b"hello"}
    lines = run(pictures.write(tmp_path, {"good.jpg": jpeg, **bad})).splitlines()
    assert list(labels()) == ["good.jpg"]
    for name, why in [("cut.jpg", "truncated"), ("huge.png", "megapixels"), ("text.jpg", "image")]:
        assert any(line.startswith(f"Left out {name}: ") and why in line for line in lines)


@pytest.mark.parametrize(("files", "words"), [({}, "no files"), ({"a.jpg": b"text"}, "None of the files")])
def test_an_import_that_brings_nothing_fails(run, tmp_path, files, words):
    with pytest.raises(CommandError, match=words):
        run(pictures.write(tmp_path, files))


def test_a_broken_labels_file_stops_the_import_before_anything_is_stored(run, tmp_path):
    pictures.write(tmp_path, {**pictures.tiny_files(1), "labels.csv": b"name,colour\n"})
    with pytest.raises(CommandError, match=r"labels\.csv, line 1"):
        run(tmp_path, "--labels", tmp_path / "labels.csv")
    assert not Project.objects.exists()


def test_a_dry_run_shows_models_and_views_and_stores_nothing(project, run, tmp_path):
    files = pictures.tiny_files(2, folder="coupe/front") | pictures.tiny_files(1, folder="van/rear")
    table = b"file,label\nvan/rear/C0000-bad.png,ok\nvan/rear/text.png,ok"
    pictures.write(tmp_path, files | {"van/rear/text.png": b"text", "labels.csv": table})
    output = run(tmp_path, "--dry-run", "--labels", tmp_path / "labels.csv")
    assert "2  coupe / front\n        1  van / rear" in output
    assert "3 new, 1 left out. Labels: 1." in output
    assert (Item.objects.count(), project.jobs.count()) == (0, 0)
    assert not default_storage.exists(project.folder)


def test_importing_again_reads_nothing_doubles_nothing_and_keeps_labels(run, tmp_path, reviewer, monkeypatch):
    run(pictures.write(tmp_path, pictures.tiny_files(3)))
    decisions.record(item=Item.objects.first(), reviewer=reviewer, label="ok")
    before = labels()
    monkeypatch.setattr(sources, "_read_file", lambda *_: pytest.fail("An unchanged file was read."))
    assert "Files: 3 unchanged." in run(tmp_path)
    assert labels() == before


def test_an_interrupted_import_goes_on_where_it_stopped(project, bring, monkeypatch):
    def interrupt(stage, done, total):
        if done == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(importer, "BATCH", 2)
    with pytest.raises(KeyboardInterrupt):
        bring(pictures.tiny_files(7), progress=interrupt)
    assert project.jobs.exists()
    assert bring(pictures.tiny_files(7)).summary == "Files: 3 new, 4 unchanged."


def test_a_changed_file_is_a_new_revision_and_the_old_one_keeps_its_label(project, run, tmp_path, reviewer):
    run(pictures.write(tmp_path, {"side/a.png": pictures.tiny(1)}))
    decisions.record(item=Item.objects.get(), reviewer=reviewer, label="defective")
    assert "1 replaced" in run(pictures.write(tmp_path, {"side/a.png": pictures.tiny(2)}))
    item = Item.objects.get()
    assert (item.revision, item.label) == (2, "")
    assert list(item.decisions.values_list("revision", "label")) == [(1, "defective")]
    originals = [stored.original(project, each.image.sha256) for each in item.revisions.order_by("number")]
    assert originals == [pictures.tiny(1), pictures.tiny(2)]


def test_views_imported_one_by_one_do_not_replace_each_other(run, tmp_path):
    pictures.write(tmp_path, {"front/a.png": pictures.tiny(1), "rear/a.png": pictures.tiny(2)})
    run(tmp_path / "front")
    with pytest.raises(CommandError):
        run(tmp_path / "rear")
    assert Item.objects.values_list("scope__name", "revision").get() == ("front", 1)


@pytest.mark.parametrize(("on_disk", "in_table"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_names_in_any_script_are_paired_with_their_labels(run, tmp_path, on_disk, in_table):
    names = ["side/décran.jpg", "side/👀.jpg", "side/测试.JPG"]
    files = {unicodedata.normalize(on_disk, name): pictures.tiny(n) for n, name in enumerate(names)}
    table = unicodedata.normalize(in_table, "file,label\n" + "".join(f"{name},ok\n" for name in names))
    run(pictures.write(tmp_path, files | {"l.csv": table.encode()}), "--labels", tmp_path / "l.csv")
    assert labels() == dict.fromkeys(names, "ok")


def test_a_folder_is_one_view_however_its_accents_are_written(run, tmp_path):
    for seed, form in enumerate(["NFC", "NFD"]):
        folder = tmp_path / form / unicodedata.normalize(form, "côté")
        run(pictures.write(folder, {f"{seed}.png": pictures.tiny(seed)}))
    assert set(Item.objects.values_list("scope__name", flat=True)) == {"côté"}


def test_paths_may_count_from_the_labels_file(run, tmp_path):
    table = b"file,label\npool/side/a.png,ok\ntest/side/b.png,ok\n"
    files = {"pool/side/a.png": pictures.tiny(1), "pool/side/b.png": pictures.tiny(2), "l.csv": table}
    output = run(pictures.write(tmp_path, files) / "pool", "--labels", tmp_path / "l.csv")
    assert labels() == {"side/a.png": "ok", "side/b.png": ""}
    assert "match no file (1): line 3, test/side/b.png" in output


def test_a_labels_file_for_a_neighbouring_folder_labels_nothing(run, tmp_path):
    files = {f"{part}/side/a.png": pictures.tiny(n) for n, part in enumerate(["pool", "test"])}
    pictures.write(tmp_path, files | {"l.csv": b"file,label\ntest/side/a.png,defective\n"})
    assert "match no file" in run(tmp_path / "pool", "--labels", tmp_path / "l.csv")
    assert labels() == {"side/a.png": ""}


def test_a_zip_is_imported_like_its_folder(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "front.zip", "w") as archive:
        archive.writestr("a.png", pictures.tiny(1))
    run(tmp_path / "front.zip")
    assert Item.objects.values_list("path", "scope__name").get() == ("a.png", "front")
