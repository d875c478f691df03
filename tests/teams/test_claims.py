from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from ml.segments.arrays import UNKNOWN
from reviewapp.claims.services import agreement, annotations, claim_state
from reviewapp.claims.services.class_changes import Changes
from reviewapp.erasure import erasing
from reviewapp.projects.models import Project
from reviewapp.review.models import Decision, Opinion
from tests.claims import painted


@pytest.fixture
def project(db):
    return Project.objects.create(slug="cars", name="Cars", kind="claims", salt="tests", retrain_every=0)


def review(layer, *boxes, rest=0, scale=1):
    """Each box is a class value, left, top, right and bottom."""
    mask = np.full((200 * scale, 300 * scale), rest, np.uint8)
    for value, *edges in boxes:
        left, top, right, bottom = (edge * scale for edge in edges)
        mask[top:bottom, left:right] = value
    return Decision(label="reviewed", content=annotations.with_layer({}, layer, mask, []))


SCRATCH, DOOR = (1, 50, 100, 150, 102), (1, 50, 50, 150, 150)


@pytest.mark.parametrize(
    ("first", "second", "agreed"),
    [
        (review("damage", SCRATCH), review("damage", (1, 55, 102, 140, 104), scale=3), True),
        (review("damage", SCRATCH), review("damage", (1, 50, 120, 150, 122)), False),
        (review("damage", SCRATCH), review("damage", (2, *SCRATCH[1:])), False),
        (review("damage"), review("damage", SCRATCH), False),
        (review("damage", SCRATCH), review("damage", rest=UNKNOWN), True),
        (review("parts", DOOR), review("parts", (1, 55, 45, 158, 150), (2, 0, 0, 5, 5)), True),
        (review("parts", DOOR), review("parts", (1, 50, 50, 110, 150)), False),
        (review("parts", DOOR), Decision(label="unusable"), False),
        (Decision(label="unusable"), Decision(label="unusable"), True),
        (Decision(content={"damaged": [1]}), Decision(content={"damaged": [1, 2]}), False),
    ],
)
def test_masks_agree_when_only_their_outlines_differ(first, second, agreed):
    assert (
        agreement.agree(first, second, Changes([])) is agreement.agree(second, first, Changes([])) is agreed
    )


def test_second_masks_are_drawn_blind_and_count_only_once_an_admin_adopts_them(project, bring, desks):
    first, second, admin = desks
    bring({"claim/a.png": painted.photo(0, "front")})
    item, claim = project.items.get(), project.claims.get()
    editor = f"/api/v1/projects/cars/items/{item.pk}/masks/"
    untouched = second.get(editor).json()

    def damaged(desk):
        found = desk.get(f"/api/v1/projects/cars/claims/{claim.pk}/").json()
        return found["route"], [row["part"] for row in found["damaged_parts"]]

    first.decide(item, **painted.sent("front"))
    front = damaged(admin)[1]
    project.claims.update(
        route="automatic", settled_parts=claim_state.parts(claim, claim_state.photos(claim))
    )
    second.take()
    assert (second.get(editor).json(), damaged(second)[1]) == (untouched, [])
    assert second.get(f"{editor}?overrule=true").json()["layers"]["damage"]["saved"]
    second.decide(item, "reviewed", status=400)
    second.decide(item, **painted.sent("rear"))
    assert damaged(admin) == ("automatic", front)

    assert second.get(f"{editor}damage/first-opinion/").status_code == 403
    ours, theirs = (admin.get(f"{editor}damage/{side}-opinion/").content for side in ("first", "second"))
    assert ours != theirs
    assert Image.open(BytesIO(ours)).size == painted.SIZE
    admin.settle(admin.disputes()[0], "second")
    route, parts = damaged(admin)
    assert (route, len(parts)) == ("person", 1)
    assert parts != front

    erasing.erase(project=project, kind=project.workflow.erasure.erasables[0], id=claim.pk)
    assert not Opinion.objects.exists()
