"""Each workflow from import to decision, through the HTTP API alone. Each returns what it saw."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any

import httpx2

from benchmarks.faults import samples
from benchmarks.faults.installation import Installation, until
from benchmarks.faults.samples import Sample
from benchmarks.speed.tool import Client, expect
from reviewapp.claims.demo import synthetic
from reviewapp.vehicles.demo import synthetic as vehicles

RENDERINGS, LABELS = 60, 40
MASKED_CLAIMS = 4
# More than the 50 of a batch.
BULK_PHOTOS = 70
# The demo's module needs Django, which this process does not load.
_ZIP_MASKS = f"""from reviewapp.claims.demo import seed, synthetic
print(seed.masks(list(synthetic.claims({MASKED_CLAIMS}, seed=0))).hex())"""


def is_healthy(client: Client) -> bool:
    with suppress(httpx2.TransportError):
        return client.get("/healthz").is_success
    return False


class Project:
    def __init__(self, client: Client, kind: str) -> None:
        self.client, self._path = client, f"/api/v1/projects/{kind}/"
        client.call("POST", "/api/v1/projects/", json={"slug": kind, "kind": kind})

    def get(self, path: str, **options: Any) -> Any:
        return self.client.call("GET", self._path + path, **options).json()

    def post(self, path: str, **options: Any) -> Any:
        return self.client.call("POST", self._path + path, **options).json()

    def delete(self, path: str, **options: Any) -> Any:
        return self.client.call("DELETE", self._path + path, **options).json()

    def finished(self, job: dict[str, Any]) -> dict[str, Any]:
        path = f"jobs/{job['id']}/"
        until(f"the {job['kind']} job", lambda: self.get(path)["finished_at"])
        job = self.get(path)
        expect(f"The {job['kind']} job {job['error']}", job["state"], "done")
        return job

    def jobs_after(self, job: dict[str, Any]) -> list[dict[str, Any]]:
        found = []
        for number in count(job["id"] + 1):
            if (answer := self.client.get(f"{self._path}jobs/{number}/")).status_code == 404:
                break
            found.append(answer.json())
        return found

    def bring(self, pictures: Sequence[Sample], **tables: tuple[str, bytes]) -> dict[str, Any]:
        files = [*(("files", ("image.jpg", picture.data)) for picture in pictures), *tables.items()]
        job = self.finished(self.post("imports/", data={"paths": [p.name for p in pictures]}, files=files))
        expect("New items", job["result"]["added"], len(pictures))
        return job

    def train(self) -> None:
        self.finished(self.post("train/"))
        expect("Active versions", sum(version["active"] for version in self.get("versions/")), 1)

    def decide(self, item: dict[str, Any], label: str, **more: Any) -> None:
        self.client.call("GET", item["image_url"], params={"size": "thumbnail"})
        self.client.call("POST", f"/api/v1/items/{item['id']}/decisions/", json={"label": label, **more})


def renderings(project: Project) -> str:
    views = list(islice(samples.side_views(seed=0), RENDERINGS + 10))
    truth = {view.name: view.truth for view in views}
    project.bring(views[:RENDERINGS])
    for _ in range(LABELS):
        item = project.post("next/")
        project.decide(item, truth[item["file"]])
    project.train()
    project.bring(views[RENDERINGS:])
    until("predictions", lambda: not project.get("items/", params={"prediction": "none"})["results"])
    unlabelled = project.get("items/", params={"label": "none"})["results"]
    expect("Unlabelled renderings", len(unlabelled), len(views) - LABELS)
    right = sum(item["prediction"] == truth[item["file"]] for item in unlabelled)
    return f"{len(views)} scored after {LABELS} labels; right on {right} of the other {len(unlabelled)}"


def claims(project: Project, terminal: Installation) -> str:
    *masked, side, front = synthetic.claims(MASKED_CLAIMS + 1, seed=0)
    pictures = [Sample(f"{photo.claim}/{photo.name}", samples.jpeg(photo.image), "") for photo in masked]
    masks_zip = bytes.fromhex(terminal.command("shell", "--no-imports", "--command", _ZIP_MASKS))
    project.bring(pictures, labels=("masks.zip", masks_zip))
    project.train()
    photos = [("photos", (photo.name, samples.jpeg(photo.image))) for photo in (side, front)]
    path = f"claims/{project.post('claims/', data={'reference': side.claim}, files=photos)['id']}/"
    until("the claim's photos", lambda: all(photo["processed"] for photo in project.get(path)["photos"]))
    for photo in project.get(path)["photos"]:
        editor = project.client.call("GET", photo["editor_url"]).json()
        parts = editor["layers"]["parts"]
        # The model's segments, confirmed as they are: runs of segment numbers become runs of classes.
        runs = list(parts["segments"])
        runs[::2] = [parts["table"][number]["class"] for number in runs[::2]]
        masks = {"width": editor["width"], "height": editor["height"], "parts": runs}
        project.decide(photo, "reviewed", masks=masks)
    expect("The claim", project.post(f"{path}close/", json={"outcome": "accepted"})["status"], "accepted")
    return f"trained on {len(masked)} imported masks; a new claim was segmented, reviewed and accepted"


def bulk_scoring(project: Project) -> str:
    """In the claims project, whose batches are the smallest."""
    photos = islice(samples.claim_photos(seed=1), BULK_PHOTOS)
    job = project.bring([Sample(f"BULK-{photo.truth}/{photo.name}", photo.data, "") for photo in photos])
    project.finished(next(each for each in project.jobs_after(job) if each["kind"] == "score"))
    shares = {each["kind"]: each["result"].get("scored", 0) for each in project.jobs_after(job)}
    # A worker runs one job at a time, and an assistant only while the job in charge runs.
    expect(f"Jobs that scored, of {shares}", [kind for kind in shares if shares[kind]], ["score", "assist"])
    expect("Photos scored", sum(shares.values()), BULK_PHOTOS)
    return f"of {BULK_PHOTOS} photos, one worker scored {shares['score']} and the other {shares['assist']}"


def verifications(project: Project) -> str:
    def verified(shot: int) -> Any:
        files = {"photo": ("car.jpg", vehicles.photo("red", plate, shot=shot))}
        path = f"verifications/{project.post('verifications/', data=fields, files=files)['id']}/"
        until("a verdict", lambda: project.get(path, params={"wait": 30})["verdict"])
        return project.get(path)

    plate = "KR 482 TN"
    fields = {"vehicle": "V-1", "plate": plate}
    first = verified(shot=1)
    expect("A first photo's reasons", [reason["code"] for reason in first["reasons"]], ["no_reference"])
    project.decide(project.post("next/"), "approved")
    expect("The approval", project.get(f"verifications/{first['id']}/")["decided_by"], "person")
    second = verified(shot=2)
    expect(f"The second photo {second['reasons']}", second["verdict"], "approved")
    return f"a first photo was moderated; the next was approved against it, read as {second['plate']}"
