import errno
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from PIL import Image

from reviewapp.base import storage
from reviewapp.erasure import pending_deletions
from reviewapp.images import files
from reviewapp.imports import intake
from tests import pictures


@pytest.mark.parametrize("left_by_a_killed_import", [False, True])
def test_an_original_and_its_folders_are_synced_before_a_row_names_it(
    project, bring, monkeypatch, left_by_a_killed_import
):
    synced, in_time, admit = set(), set(), intake.admit
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    if left_by_a_killed_import:
        files.put(project, hashlib.sha256(pictures.tiny(1)).hexdigest(), pictures.tiny(1))
    monkeypatch.setattr(intake, "admit", lambda *given: in_time.update(synced) or admit(*given))
    bring({"side/a.png": pictures.tiny(1)})
    name = Path(files.name(project, "originals", project.images.get().sha256))
    assert {Path(default_storage.location, part).stat().st_ino for part in (name, *name.parents)} <= in_time


def test_no_original_is_purged_between_being_stored_and_being_named(project, bring):
    free = []

    def purge_elsewhere():
        with pending_deletions.nothing_arriving(project) as quiet:
            free.append(quiet)
        connection.close()

    with ThreadPoolExecutor(1) as other:
        bring({"side/a.png": pictures.tiny(1)}, progress=lambda *_: other.submit(purge_elsewhere).result())
    assert free == [False]


def test_on_a_full_disk_nothing_is_half_stored_and_images_are_still_shown(project, bring, monkeypatch):
    bring({"side/a.bmp": pictures.encoded(Image.new("RGB", (8, 8)), "BMP")})
    before = set(storage.walk(project.folder))

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        bring({"side/b.png": pictures.tiny(2)})
    assert files.for_browser(project, project.images.get().sha256, thumbnail=True)[1] == "image/jpeg"
    assert set(storage.walk(project.folder)) == before


@pytest.mark.parametrize(("subfolder", "thumbnail"), [(files.THUMBNAILS, True), (files.CONVERTED, False)])
def test_a_copy_that_was_flattened_on_white_is_made_again_once(
    project, bring, monkeypatch, subfolder, thumbnail
):
    bring({"side/a.png": pictures.encoded(Image.new("RGBA", (64, 64)), "PNG")})
    sha256 = project.images.get().sha256
    files.keep(project, subfolder, sha256, pictures.encoded(Image.new("RGB", (64, 64), "white"), "JPEG"))
    shown = files.for_browser(project, sha256, thumbnail=thumbnail)
    assert Image.open(BytesIO(shown[0])).getpixel((5, 5))[1] < 230
    monkeypatch.delattr(files, "_counted_original")
    assert files.for_browser(project, sha256, thumbnail=thumbnail) == shown
