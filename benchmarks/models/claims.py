"""Training on car-parts, reading new claim photos, and then all three workflows on one server."""

import json
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.models import vehicles
from benchmarks.models.installation import Installation, Measurements, Serving
from benchmarks.speed.server import patiently
from benchmarks.speed.tool import expect

SLUG = "motor"
API = f"/api/v1/projects/{SLUG}"
MORE_LABELS = 10
PHOTOS, PHOTOS_A_CLAIM = 24, 4
RENDERINGS = 200


def measure(installation: Installation, data: Path) -> Measurements:
    labelled = data / "car-parts/train"
    installation.command("import", "claims", SLUG, labelled, "--labels", labelled / "annotations.json")
    cpu, seconds = installation.timed("train", SLUG)
    yield "Claims Retrain on 400 new photos", cpu
    yield "The same, on the clock", seconds
    # The release would only do all of that again.
    if not installation.is_release:
        more = _more_labels(data / "car-parts/test", installation.home.with_suffix(".more"))
        installation.command("import", "claims", SLUG, more, "--labels", more / "annotations.json")
        yield f"Retrain after {MORE_LABELS} more labels, on the clock", installation.timed("train", SLUG)[1]

    _train_renderings(installation, data)
    installation.command("addproject", "vehicles", vehicles.SLUG)
    new = sorted(data.glob("claims-field/**/*.jpg"))
    with installation.serving() as serving:
        serving.settle()
        memory = serving.peak_memory(partial(_use_everything, serving, data, new[-2 * PHOTOS_A_CLAIM :]))
        yield (
            "Reading a claim photo, through the API",
            serving.cpu(partial(_submit, serving, new[:PHOTOS]), PHOTOS),
        )
    yield "Memory with all three workflows in use", memory


def _more_labels(source: Path, folder: Path) -> Path:
    coco = json.loads((source / "annotations.json").read_text())
    coco["images"] = coco["images"][:MORE_LABELS]
    kept = {image["id"] for image in coco["images"]}
    coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] in kept]
    folder.mkdir()
    for image in coco["images"]:
        shutil.copy(source / "JPEGImages" / image["file_name"], folder)
    (folder / "annotations.json").write_text(json.dumps(coco))
    return folder


def _train_renderings(installation: Installation, data: Path) -> None:
    folder = installation.home.with_suffix(".renderings")
    (folder / "pool/exterior_front").mkdir(parents=True)
    for path in _renderings(data)[:RENDERINGS]:
        shutil.copy(path, folder / "pool/exterior_front")
    installation.command(
        "import", "renderings", "renders", folder, "--labels", data / "renderings/labels.csv"
    )
    installation.command("train", "renders")


def _renderings(data: Path) -> list[Path]:
    return sorted(data.glob("renderings/pool/exterior_front/*"))


def _submit(serving: Serving, photos: Sequence[Path]) -> list[dict[str, Any]]:
    """Returns the photos' cards, once they have been read."""
    ids = []
    for start in range(0, len(photos), PHOTOS_A_CLAIM):
        files = [("photos", (path.name, path.read_bytes())) for path in photos[start:][:PHOTOS_A_CLAIM]]
        sent = serving.client.call(
            "POST", f"{API}/claims/", data={"reference": photos[start].stem}, files=files
        )
        ids += [photo["id"] for photo in sent.json()["photos"]]
    serving.settle()
    cards = [serving.client.call("GET", f"/api/v1/items/{pk}/").json() for pk in ids]
    expect("Photos that were read", sum(card["processed"] for card in cards), len(photos))
    return cards


def _use_everything(serving: Serving, data: Path, photos: Sequence[Path]) -> None:
    """Verifications, a renderings Retrain, new claims and a click, so that every network is loaded."""
    reference, *street = vehicles.street_photos(data)
    vehicles.verify(serving, street[:8], reference, at_once=vehicles.AT_ONCE)
    for _ in range(5):
        item = serving.client.call("POST", "/api/v1/projects/renders/next/")
        if item.status_code == 200:
            serving.client.call("POST", f"/api/v1/items/{item.json()['id']}/decisions/", json={"label": "ok"})
    serving.client.call("POST", "/api/v1/projects/renders/train/")
    card = _submit(serving, photos)[0]
    serving.client.call("POST", card["prepare_url"])
    job = serving.client.call("POST", card["outline_url"], json={"points": [[0.5, 0.5, True]]}).json()
    for _ in patiently("the click"):
        if (state := serving.client.call("GET", f"{API}/jobs/{job['id']}/").json()["state"]) in (
            "done",
            "failed",
        ):
            break
    expect("The click", state, "done")
    vehicles.verify(serving, street[8:16], reference, at_once=vehicles.AT_ONCE)
