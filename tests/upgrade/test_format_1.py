"""What the first release stored, with trained models of all three kinds, opens with the same results."""

import csv
import json
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from django.core.management import call_command
from psycopg.conninfo import make_conninfo
from pycocotools.coco import COCO

from reviewapp.base import storage
from reviewapp.base.postgres import binaries
from reviewapp.base.postgres.cluster import Cluster
from tests.server.conftest import Installation

STORED = Path(__file__).with_name("format-1")
EXPORTS = sorted((STORED / "exports").iterdir())


def content(path, like=None):
    """A table is read for the columns that `like` has, since a later release may add more."""
    if path.suffix == ".coco":
        return json.loads(path.read_text())
    with path.open(newline="") as file, (like or path).open(newline="") as released:
        columns = next(csv.reader(released))
        return [{name: row[name] for name in columns} for row in csv.DictReader(file)]


def export_again(run, folder):
    for released in EXPORTS:
        out = folder / released.name
        run("export", released.stem, f"--format={released.suffix[1:]}", f"--out={out}")
        assert content(out, like=released) == content(released)


@pytest.fixture
def restored(transactional_db):
    call_command("restore", STORED / "backup.zip")
    yield
    storage.delete_tree("projects")


def test_a_data_folder_is_migrated_and_exports_the_same(tmp_path):
    installation = Installation(tmp_path / "home")
    # A cluster's files belong to one version of PostgreSQL, so the folder is made from the dump, unmigrated.
    cluster = Cluster(installation.home)
    with cluster.running(), zipfile.ZipFile(STORED / "backup.zip") as backup:
        backup.extractall(
            installation.home, [name for name in backup.namelist() if name.startswith("files/")]
        )
        database = f"--dbname={make_conninfo(**cluster.connection())}"
        load = [
            binaries.folder() / "pg_restore",
            database,
            "--schema=public",
            "--no-owner",
            "--exit-on-error",
        ]
        subprocess.run([*load, backup.extract("database.dump", tmp_path)], check=True)

        def run(*arguments):
            result = installation.run(*arguments)
            assert result.returncode == 0, result.stderr

        export_again(run, tmp_path)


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
    restored, run_jobs, api, django_user_model, tmp_path
):
    export_again(call_command, tmp_path)
    expected = STORED / "predictions"

    call_command("import", "renderings", "renderings", STORED / "new/renderings")
    call_command("export", "renderings", "--format=csv", f"--out={tmp_path / 'new.csv'}")
    before, now = (
        next(row for row in content(table) if row["file"] == "side/new.png")
        for table in (expected / "renderings.csv", tmp_path / "new.csv")
    )
    assert (now["prediction"], now["version"]) == (before["prediction"], before["version"])
    assert float(now["p_defective"]) == pytest.approx(float(before["p_defective"]), abs=1e-3)

    # The networks ran in bfloat16, which not every processor has, so the rest is equal only within rounding.
    call_command("import", "claims", "claims", STORED / "new/claims")
    call_command("export", "claims", "--format=coco", "--source=raw", f"--out={tmp_path / 'new.coco'}")
    before, now = map(masks_of_the_new_photo, (expected / "claims.coco", tmp_path / "new.coco"))
    either = (before["parts"] > 0) | (now["parts"] > 0)
    assert (before["parts"] == now["parts"])[either].mean() > 0.97

    client, address = api(django_user_model.objects.get()), "/api/v1/projects/vehicles/verifications/"
    with (STORED / "new/verification.jpg").open("rb") as photo:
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
