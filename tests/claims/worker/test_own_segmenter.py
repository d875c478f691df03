"""An insurer's segmenter through the whole product, with the real training and a toy backbone."""

import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from onnx import helper
from PIL import Image
from scipy.special import softmax

from reviewapp.auditlog.models import AuditEntry
from reviewapp.claims.services import classes, rle, segmenters
from reviewapp.jobs import job_queue
from reviewapp.projects import heldout
from reviewapp.review import schedule
from tests import pictures
from tests.claims import painted
from tests.ml.segments.conftest import where  # noqa: F401
from tests.ml.segments.test_external import model, npz

API = "/api/v1/projects/cars"
NAMES = ["background", "nose", "tail"]
NETWORK = model(classes=json.dumps(NAMES))


def coloured(seed):
    """The network takes red for background, green for the nose and blue for the tail."""
    pixels = np.eye(3, dtype=np.uint8)[painted.parts()] * 255
    pixels[0, 0, 1] = seed
    return pictures.encoded(Image.fromarray(pixels))


def probabilities(mask, names=NAMES):
    return npz(probabilities=np.eye(3)[mask].transpose(2, 0, 1) * 0.85 + 0.05, classes=names)


@pytest.fixture
def upload(api, owner, run_jobs):
    """upload(data): the errors of the jobs that followed."""

    def post(data, *, wait=True):
        sent = {"file": SimpleUploadedFile("ours.onnx", data)}
        assert api(owner).post(f"{API}/onnx/", sent, format="multipart").status_code == 202
        return wait and [job.error for job in run_jobs("train", "score") if job.state != "done"]

    return post


@pytest.fixture
def shown(project, api, reviewer):
    """shown(path): the name of each pixel's part in the editor's answer, or None without segments."""

    def get(path):
        answer = api(reviewer).get(f"{API}/items/{project.items.get(path=path).pk}/masks/").json()
        names = {0: "background"} | {c["value"]: c["name"] for c in answer["classes"]["parts"]}
        layer = answer["layers"]["parts"]
        by_segment = np.array([names[row["class"]] for row in layer["table"]])
        return layer["segments"] and by_segment[rle.decode(layer["segments"], painted.SIZE)].tolist()

    return get


EXPECTED = np.array(NAMES)[painted.parts()].tolist()


def test_an_onnx_file_segments_the_photos(bring, upload, shown):
    bring({"c1/a.png": coloured(1)})
    assert upload(NETWORK) == []
    assert shown("c1/a.png") == EXPECTED


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"text", "not an ONNX model"),
        (model(helper.make_node("Concat", ["x", "x"], ["y"], axis=1)), "6 unnamed channels"),
        (model(classes='["background", "Big door", "big_door"]'), "same name"),
        (model(classes='["bg", "nose", "tail"]'), "called background"),
    ],
    ids=["text", "unnamed", "twice", "no background"],
)
def test_a_bad_onnx_file_fails_with_its_reason_and_changes_nothing(
    project, bring, upload, shown, run_jobs, data, reason
):
    bring({"c1/a.png": coloured(1)})
    upload(NETWORK)
    before = classes.listed(project)
    (error,) = upload(data)
    assert error.startswith("Photos: The ONNX file cannot be used")
    assert reason in error
    assert classes.listed(project) == before
    bring({"c2/a.png": coloured(2)})
    run_jobs("score")
    assert shown("c2/a.png") == EXPECTED


def test_a_photo_that_the_network_fails_on_holds_up_only_its_own_claim(project, bring, upload, shown):
    average = helper.make_node("GlobalAveragePool", ["x"], ["mean"])
    bring({"c1/a.png": coloured(1), "c2/black.png": pictures.encoded(Image.new("RGB", painted.SIZE))})
    assert (
        upload(model(average, helper.make_node("Div", ["x", "mean"], ["y"]), classes=json.dumps(NAMES))) == []
    )
    assert (bool(shown("c1/a.png")), shown("c2/black.png")) == (True, None)
    assert project.claims.get(group__name="c2").reason == "unprocessed_photo"


def test_a_file_that_is_uploaded_during_training_is_trained_afterwards(project, upload):
    schedule.retrain(project=project)
    job_queue.claim(job_queue.waiting("long"))
    upload(NETWORK, wait=False)
    assert project.jobs.filter(kind="train", state="queued").exists()


def test_a_renamed_class_keeps_its_channel(project, bring, upload, shown):
    bring({"c1/a.png": coloured(1)})
    upload(NETWORK)
    classes.edit(category=project.categories.get(name="nose"), name="Bonnet", retired=False)
    assert upload(NETWORK) == []
    assert shown("c1/a.png")[-1][0] == "Bonnet"


def test_unnamed_channels_keep_their_classes_when_the_list_changes(project, bring, upload, shown, run_jobs):
    bring({"c1/a.png": coloured(1)})
    upload(NETWORK)
    upload(model())
    classes.edit(category=project.categories.get(name="nose"), name="nose", retired=True)
    classes.add(project=project, layer="parts", name="wing")
    schedule.retrain(project=project)
    assert [job.state for job in run_jobs("train")] == ["done"]
    assert shown("c1/a.png") == EXPECTED


def test_probabilities_follow_a_photo_whose_name_is_taken(project, api, reviewer):
    for seed, mask in enumerate((painted.parts(), painted.parts() * 0)):
        files = {"image.png": painted.photo(seed), "image.png.npz": probabilities(mask)}
        sent = {"reference": "A", "photos": [SimpleUploadedFile(*file) for file in files.items()]}
        assert api(reviewer).post(f"{API}/claims/", sent, format="multipart").json()["problems"] == []
    outputs = [segmenters.stored_output(project, item) for item in project.items.order_by("pk")]
    assert [output.probabilities.argmax(axis=0).max() for output in outputs] == [2, 0]


@pytest.mark.usefixtures("where")
def test_a_versions_page_shows_the_evidence_and_its_charts(
    project, bring, api, reviewer, signed_in, run_jobs
):
    random, files = np.random.default_rng(0), {}
    by_lot = sorted((f"c{n}" for n in range(200)), key=lambda name: heldout.is_held_out(project, "", name))
    for seed, claim in enumerate(by_lot[:20] + by_lot[-8:]):
        logits = 4.0 * np.eye(3)[painted.parts()]
        x = random.integers(2, 12)
        logits[8:12, x : x + 4, 2] = 4.5
        output = softmax(logits + random.normal(0, 0.05, logits.shape), axis=2).transpose(2, 0, 1)
        files |= {f"{claim}/a.png": coloured(seed), f"{claim}/a.npz": npz(output, classes=NAMES)}
    bring(files)
    values = np.uint8([0, *(project.categories.get(name=name).value for name in NAMES[1:])])
    masks = {"width": 40, "height": 20, "parts": rle.encode(values[painted.parts()])}
    client = api(reviewer)
    for item in project.items.all():
        client.post(f"/api/v1/items/{item.pk}/decisions/", {"label": "reviewed", "masks": masks})
    assert [job.error for job in run_jobs("train") if job.state != "done"] == []

    pages, url = (
        signed_in(reviewer),
        f"/projects/cars/claims/versions/{project.scopes.get().active_version_id}/",
    )
    page = pages.get(url)
    assert {name for name, _ in page.context["class_iou"]} == set(NAMES)
    assert page.context["figures"]["wrong_classes"]["raw"][0] == 0
    for words in ("Does it know when it is wrong?", "Mean change in mIoU", "Resolution: under 1 MP"):
        assert words in page.text
    for chart in ("auroc", "quality_by_score", "delta_miou"):
        assert f"{url}{chart}.svg" in page.text
        assert "<svg" in pages.get(f"{url}{chart}.svg").text
    assert pages.get(f"{url}miou.svg").status_code == 404


def test_an_upload_is_logged_and_replaces_no_file_that_its_page_did_not_show(project, api, owner, signed_in):
    etag = signed_in(owner).get("/projects/cars/claims/classes/").context["onnx_etag"]

    def upload(name):
        sent = {"file": SimpleUploadedFile(name, b"checked by training"), "etag": etag}
        return api(owner).post("/api/v1/projects/cars/onnx/", sent, format="multipart").status_code

    assert (upload("first.onnx"), upload("second.onnx")) == (202, 409)
    assert list(AuditEntry.objects.filter(action="settings").values_list("by", "detail")) == [
        (owner.pk, "Part segmenter: the uploaded ONNX file first.onnx")
    ]
