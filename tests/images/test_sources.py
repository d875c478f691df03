import os
import struct
import unicodedata
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest

from reviewapp.images import decoding
from reviewapp.images.decoding import BadImage
from reviewapp.imports import sources
from reviewapp.imports.sources import BadSource, clean_path, folder_entries, open_path, open_zip

DECOMPOSED = unicodedata.normalize("NFD", "décran.jpg")
CLUTTER = ["__MACOSX/a/._b.jpg", "a/._b.jpg", ".DS_Store", "a/Thumbs.db", "Desktop.ini", ".git/x.jpg"]


def zipped(files, compression=zipfile.ZIP_STORED):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def written(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def outcome(entry):
    try:
        return entry.read()
    except BadImage as error:
        return str(error)


def outcomes(entries):
    return {entry.path: outcome(entry) for entry in entries}


def unzipped(data, encoding=""):
    with open_zip(BytesIO(data), encoding) as entries:
        return outcomes(entries)


@pytest.fixture(params=["folder", "zip"])
def source(request, tmp_path):
    def make(files):
        if request.param == "folder":
            return open_path(written(tmp_path, files))
        return open_path(written(tmp_path, {"upload": zipped(files)}) / "upload")

    return make


@pytest.mark.parametrize("text", ["a/décran.jpg", f"./a/{DECOMPOSED}", "/a//décran.jpg", ".\\a\\décran.jpg"])
def test_every_spelling_of_a_path_cleans_to_one(text):
    assert clean_path(text) == "a/décran.jpg"


@pytest.mark.parametrize(
    "text", ["../a", "a\\..\\b", "a\0b", "a\nb", "caf\udce9", "./", "a" * 501, "👀" * 376]
)
def test_an_unusable_path_is_refused(text):
    with pytest.raises(BadImage):
        clean_path(text)


def test_files_come_sorted_with_clean_names_and_without_clutter(source):
    names = ["👀.jpg", "测试.JPG", DECOMPOSED, "a\\c.jpg", "a/b..jpg"]
    with source(dict.fromkeys(names + CLUTTER, b"data")) as entries:
        assert [entry.path for entry in entries] == [
            "a/b..jpg",
            "a/c.jpg",
            "décran.jpg",
            "测试.JPG",
            "👀.jpg",
        ]
        assert {(entry.size, entry.read()) for entry in entries} == {(4, b"data")}


def test_the_second_file_with_a_path_is_refused():
    with open_zip(BytesIO(zipped({"décran.jpg": b"1", DECOMPOSED: b"2"}))) as entries:
        assert [outcome(entry) for entry in entries] == [b"1", "another file has the same path"]


def test_a_large_file_or_bad_name_does_not_stop_the_rest(source, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_BYTES", 5)
    with source({"big": b"123456", "good": b"12345", "line\nbreak": b""}) as entries:
        found = outcomes(entries)
    assert found["good"] == b"12345"
    assert "too large" in found["big"]
    assert "control character" in found["line\ufffdbreak"]


def test_threads_read_the_right_bytes(source):
    files = {f"{number:03}": bytes([number]) * 20_000 for number in range(100)}
    with source(files) as entries, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(outcome, entries)) == list(files.values())


def test_the_stamp_changes_even_when_size_and_modification_time_are_kept(tmp_path):
    file = written(tmp_path, {"a.jpg": b"old"}) / "a.jpg"
    before, stamp = file.stat(), folder_entries(tmp_path)[0].stamp
    assert folder_entries(tmp_path)[0].stamp == stamp
    while file.stat().st_ctime_ns == before.st_ctime_ns:  # The file system's clock is coarse.
        file.write_bytes(b"new")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert folder_entries(tmp_path)[0].stamp != stamp


def test_only_regular_files_inside_the_folder_are_read(tmp_path):
    root = written(tmp_path, {"outside": b"private", "root/good": b"data", "root/gone": b""}) / "root"
    for name, target in {"in": "good", "out": "../outside", "loop": ".", "dangling": "nothing"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    entries = folder_entries(root)
    (root / "gone").unlink()
    found = outcomes(entries)
    assert found["good"] == found["in"] == b"data"
    assert "out of the folder" in found["out"]
    assert all("not a regular file" in found[name] for name in ("loop", "pipe"))
    assert all("unreadable" in found[name] for name in ("dangling", "gone"))


def test_bad_members_of_a_zip_each_give_their_reason():
    link, bzip2 = zipfile.ZipInfo("link"), zipfile.ZipInfo("bzip2")
    link.external_attr, bzip2.compress_type = 0o120777 << 16, zipfile.ZIP_BZIP2
    files = {
        "locked": b"",
        "crc": b"intact",
        "../up": b"",
        link: b"good",
        bzip2: b"",
        "good": b"1",
        "a/": b"",
    }
    data = bytearray(zipped(files).replace(b"intact", b"broken"))
    data[data.index(b"PK\x01\x02") + 8] |= 1  # The first member's "encrypted" flag.
    found = unzipped(data)
    assert found.pop("good") == b"1"
    reasons = {"locked": "encrypted", "crc": "CRC", "../up": "unsafe", "link": "link", "bzip2": "compression"}
    assert found.keys() == reasons.keys()
    assert all(reason in found[name] for name, reason in reasons.items())


def unflagged(names, encoding):
    written = {chr(ord("w") + i) * len(name.encode(encoding)): name for i, name in enumerate(names)}
    data = zipped(dict.fromkeys(written, b"1"))
    for placeholder, name in written.items():
        data = data.replace(placeholder.encode(), name.encode(encoding))
    return data


@pytest.mark.parametrize("named", ["", "cp866"])
def test_zip_names_in_utf8_need_no_flag(named):
    assert unzipped(unflagged(["décran.jpg"], "utf-8"), named) == {"décran.jpg": b"1"}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp437", ["décran.jpg"]),
        # The second is valid UTF-8 by chance.
        ("cp866", ["Убыток-1/1.jpg", "рап.jpg"]),
        # Its second byte is a backslash.
        ("cp932", ["表.jpg"]),
    ],
)
def test_zip_names_in_a_code_page_are_read_only_if_it_is_named(encoding, names):
    data = unflagged(names, encoding)
    with pytest.raises(BadSource, match=r"names in the zip are not UTF-8.*--encoding"):
        unzipped(data)
    assert unzipped(data, encoding) == dict.fromkeys(names, b"1")


def test_a_zip_name_comes_from_the_unicode_field_where_there_is_one():
    member = zipfile.ZipInfo("__.JPG")
    name = "测试.JPG".encode()
    member.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(b"__.JPG")) + name
    assert unzipped(zipped({member: b"1"})) == {"测试.JPG": b"1"}


def test_zip64_is_read(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1)
        data = zipped({"a": b"first", "b": b"second"})
    assert b"PK\x06\x06" in data
    assert unzipped(data) == {"a": b"first", "b": b"second"}


@pytest.mark.parametrize("kept", [0, 3, 500, -30, -5])
def test_a_broken_off_zip_is_refused(kept, tmp_path):
    written(tmp_path, {"a.zip": zipped({"a": b"1" * 1000})[:kept]})
    with pytest.raises(BadSource, match="broken off"), open_path(tmp_path / "a.zip"):
        pass


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ZIP_ENTRIES", 1, "too many files"),
        ("MAX_ZIP_INDEX_BYTES", 50, "too many files"),
        ("MAX_ZIP_EXPANDED_BYTES", 1000, "GB"),
        ("ZIP_RATIO_APPLIES_FROM_BYTES", 1000, "times its size"),
    ],
)
def test_a_zip_over_a_limit_is_refused(limit, value, message, monkeypatch):
    data = zipped({"a": bytes(10**6), "b": b""}, zipfile.ZIP_DEFLATED)
    assert len(unzipped(data)) == 2
    monkeypatch.setattr(sources, limit, value)
    with pytest.raises(BadSource, match=message):
        unzipped(data)


def test_a_single_image_is_a_source(tmp_path):
    with open_path(written(tmp_path, {"a.jpg": b"1", "b.jpg": b"2"}) / "a.jpg") as entries:
        assert outcomes(entries) == {"a.jpg": b"1"}


@pytest.mark.parametrize(("name", "message"), [("missing", "No such file"), ("a.tar.gz", "Unpack")])
def test_a_path_that_is_no_source_is_named(name, message, tmp_path):
    written(tmp_path, {"a.tar.gz": b""})
    with pytest.raises(BadSource, match=f"{name}.*{message}"), open_path(tmp_path / name):
        pass


def test_an_error_of_the_caller_is_not_blamed_on_the_source(source):
    with pytest.raises(OSError, match="disk full"), source({"a": b""}):
        raise OSError("disk full")
