"""What a claim's list says of each part, and whose word that is."""

import numpy as np
import pytest
from PIL import Image

from ml.segments.arrays import UNKNOWN, Reading
from reviewapp.claims.services import rle
from reviewapp.review import schedule
from reviewapp.review.models import Prediction
from tests import pictures
from tests.claims import painted

API = "/api/v1/projects/cars/claims/"


@pytest.fixture
def decide(api, reviewer):
    """decide(claim, photo, body): the claim afterwards. Without a body, an undo."""
    client = api(reviewer)

    def post(claim, photo, body=None):
        url = f"/api/v1/items/{claim['photos'][photo]['id']}/{'decisions' if body else 'undo'}/"
        assert client.post(url, body or {}).status_code == 201
        return client.get(f"{API}{claim['id']}/").json()

    return post


def test_a_confirmed_row_takes_nothing_from_an_unreviewed_photo(send, trained, decide):
    claim = send(painted.photo(100, "front"), painted.photo(101, "front"))
    small = painted.sent()
    mark = np.zeros((painted.HEIGHT, painted.WIDTH), np.uint8)
    for kind, damage, confirmed, area, photos in [
        (1, ["scratch"], ["scratch"], 2 / 320, 1),
        (2, ["dent", "scratch"], ["dent"], 24 / 320, 2),
    ]:
        mark[10, 4:6] = kind
        small["masks"]["damage"] = rle.encode(mark)
        [row] = decide(claim, 0, small)["damaged_parts"]
        assert (row["damage"], row["confirmed_damage"], len(row["photos"])) == (damage, confirmed, photos)
        assert (row["reviewed"], row["share_of_part"]) == (damage == confirmed, pytest.approx(area, abs=1e-4))


@pytest.mark.parametrize("rest", [0, UNKNOWN], ids=["whole", "partial"])
def test_the_thinnest_scratch_that_a_person_draws_counts(project, send, automated, decide, monkeypatch, rest):
    layers = (painted.segmentation(mask, 0.01) for mask in (painted.parts(), painted.damage("front")))
    reading = Reading(*layers, np.float16([1, 0]))
    monkeypatch.setattr(painted.Model, "read", lambda *_: reading)
    claim = send(pictures.encoded(Image.new("RGB", (800, 600))))
    scratch = np.full((600, 800), rest, np.uint8)
    scratch[300:302, 600:640] = 1
    masks = {"width": 800, "height": 600, "parts": [2, 800 * 600], "damage": rle.encode(scratch)}
    after = decide(claim, 0, {"label": "reviewed", "masks": masks})
    assert (claim["route"], after["route"]) == ("automatic", "person")
    assert [row["part"] for row in after["damaged_parts"] if row["reviewed"]] == ["rear_bumper"]
    assert project.decisions.latest("pk").content["damaged"] == (None if rest else [2])


def test_the_list_is_that_of_the_corrected_masks_also_from_an_earlier_release(
    project, send, trained, api, reviewer, run_jobs
):
    claim = send(painted.photo(100, "front"), painted.photo(101, "rear", doubt=0.9))
    assert [row["part"] for row in claim["damaged_parts"]] == ["front_bumper"]
    stored = {prediction: prediction.details.pop("listed") for prediction in Prediction.objects.all()}
    Prediction.objects.bulk_update(stored, ["details"])
    assert api(reviewer).get(f"{API}{claim['id']}/").json() == claim
    schedule.refresh(project.scopes.all())
    run_jobs()
    assert {prediction: prediction.details["listed"] for prediction in Prediction.objects.all()} == stored


def test_the_reason_follows_each_decision_and_its_undo(send, trained, decide):
    claim = send(painted.photo(100))
    steps = [painted.sent("front"), None, {"label": "unusable"}, None]
    assert [decide(claim, 0, body)["reason"]["code"] for body in steps] == [
        *("in_review", "no_damage_found"),
        *("unusable_photo", "no_damage_found"),
    ]


def test_an_undo_does_not_hand_a_claim_back_to_the_model(project, send, automated, decide, run_jobs):
    claim = send(painted.photo(100, "front"))
    decide(claim, 0, {"label": "unusable"})
    decide(claim, 0)
    schedule.refresh(project.scopes.all())
    run_jobs()
    assert project.claims.values_list("route", "reason").get(pk=claim["id"]) == ("person", "in_review")


def test_no_reason_cites_a_speck_as_if_it_were_listed(send, trained, monkeypatch):
    parts, harm = np.ones((200, 400), np.uint8), np.zeros((200, 400), np.uint8)
    parts[:40], harm[100:120, 40:80], harm[5, 5] = 0, 1, 1
    reading = Reading(painted.segmentation(parts, 0.01), painted.segmentation(harm, 0.1), np.float16([1, 0]))
    monkeypatch.setattr(painted.Model, "read", lambda *_: reading)
    claim = send(pictures.encoded(Image.new("RGB", (400, 200))))
    assert [row["part"] for row in claim["damaged_parts"]] == ["front_bumper"]
    assert claim["reason"]["code"] == "unlisted_damage"
