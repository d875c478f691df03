"""What the first release stored, with trained models of all three kinds, opens with the same results.

No trained weights are kept in the repository, so the release, from git's history, trains them here.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from django.conf import settings
from django.core.management import call_command
from pycocotools.coco import COCO

from benchmarks import release
from reviewapp.base import storage
from tests.server.conftest import Installation

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The release's data folder, its backup, its exports, and its predictions for new images."""
    if not release.in_history():
        pytest.skip(f"This checkout lacks commit {release.COMMIT}: run `git fetch --unshallow`.")
    code, out = release.extract(tmp_path_factory.mktemp("release")), tmp_path_factory.mktemp("stored")
    environment = Installation(out / "release").environment
    environment |= {"PYTHONPATH": str(code), "WALKAROUND_WEIGHTS": str(settings.WEIGHTS_DIR)}
    subprocess.run([sys.executable, HERE / "make_format_1.py", out], cwd=code, env=environment, check=True)
    return out


def content(path, like=None):
    """A table is read for the columns that `like` has, since a later release may add more."""
    if path.suffix == ".coco":
        return json.loads(path.read_text())
    with path.open(newline="") as file, (like or path).open(newline="") as released:
        columns = next(csv.reader(released))
        return [{name: row[name] for name in columns} for row in csv.DictReader(file)]


def export_again(run, stored, folder):
    exports = sorted((stored / "exports").iterdir())
    assert len(exports) == 4
    for released in exports:
        out = folder / released.name
        run("export", released.stem, f"--format={released.suffix[1:]}", f"--out={out}")
        assert content(out, like=released) == content(released)


@pytest.fixture
def restored(stored, transactional_db):
    call_command("restore", stored / "backup.zip")
    yield
    storage.delete_tree("projects")


def test_a_data_folder_is_migrated_and_exports_the_same(stored, tmp_path):
    def run(*arguments):
        result = Installation(stored / "home").run(*arguments)
        assert result.returncode == 0, result.stderr

    export_again(run, stored, tmp_path)


def masks_of_the_new_photo(path):
    coco = COCO(path)
    (image,) = (image for image in coco.imgs.values() if image["file_name"].startswith("new/"))
    layers = {}
    for segment in coco.imgToAnns[image["id"]]:
        layer = coco.cats[segment["category_id"]]["supercategory"]
        mask = layers.setdefault(layer, np.zeros((image["height"], image["width"]), int))
        mask[coco.annToMask(segment) > 0] = segment["category_id"]
    return layers


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_a_backup_exports_the_same_and_its_models_predict_the_same(
    stored, restored, run_jobs, api, django_user_model, tmp_path
):
    export_again(call_command, stored, tmp_path)
    expected = stored / "predictions"

    call_command("import", "renderings", "renderings", stored / "new/renderings")
    call_command("export", "renderings", "--format=csv", f"--out={tmp_path / 'new.csv'}")
    before, now = (
        next(row for row in content(table) if row["file"] == "side/new.png")
        for table in (expected / "renderings.csv", tmp_path / "new.csv")
    )
    assert (now["prediction"], now["version"]) == (before["prediction"], before["version"])
    assert float(now["p_defective"]) == pytest.approx(float(before["p_defective"]), abs=1e-3)

    # Another order of arithmetic may move a pixel at a segment's edge.
    call_command("import", "claims", "claims", stored / "new/claims")
    call_command("export", "claims", "--format=coco", "--source=raw", f"--out={tmp_path / 'new.coco'}")
    before, now = map(masks_of_the_new_photo, (expected / "claims.coco", tmp_path / "new.coco"))
    either = (before["parts"] > 0) | (now["parts"] > 0)
    assert (before["parts"] == now["parts"])[either].mean() > 0.97

    client, address = api(django_user_model.objects.get()), "/api/v1/projects/vehicles/verifications/"
    with (stored / "new/verification.jpg").open("rb") as photo:
        sent = client.post(address, {"photo": photo, "vehicle": "KR482TN"}, format="multipart").json()
    assert [job.error for job in run_jobs("verify")] == [""]
    before = json.loads((expected / "verification.json").read_text())
    now = client.get(f"{address}{sent['id']}/").json()
    assert (now["verdict"], now["plate"]) == (before["verdict"], before["plate"])
    assert now["similarity"] == pytest.approx(before["similarity"], abs=0.02)
    assert (
        now["checks"]["same_car"]["evidence"]["threshold"]
        == before["checks"]["same_car"]["evidence"]["threshold"]
    )
