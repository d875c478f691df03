"""What Enter confirms, in Chromium, on a photo large enough to have specks."""

import numpy as np
import pytest
from PIL import Image

from ml.segments.arrays import Reading
from reviewapp.claims.services import annotations, claim_state
from tests import pictures
from tests.claims import painted
from tests.claims.screen import PATH, Screen

PHOTO = "new/a.png"
FRONT, REAR, HOOD = 1, 2, 3


def blank():
    return np.zeros((200, 400), np.uint8)


def car():
    parts = blank() + FRONT
    parts[:, 200:] = REAR
    return parts


@pytest.fixture
def show(project, trained, bring, run_jobs, browse, reviewer, monkeypatch):
    """show(parts, damage, doubt): the screen, with a photo that the model reads so."""

    def open_photo(parts, damage, doubt=0.1):
        layers = painted.segmentation(parts, 0.01), painted.segmentation(damage, doubt)
        reading = Reading(*layers, np.float16([1, 0]), learned={"parts": (0, FRONT, REAR, HOOD)})
        monkeypatch.setattr(painted.Model, "read", lambda *_: reading)
        bring({PHOTO: pictures.encoded(Image.new("RGB", (400, 200)))})
        run_jobs()
        return Screen(browse(reviewer, PATH)).shows(PHOTO)

    return open_photo


def listed(project):
    claim = project.claims.get(group__name="new")
    return {row["part"]: row["reviewed"] for row in claim_state.parts(claim, claim_state.photos(claim))}


def test_enter_with_no_edit_keeps_the_list_and_rules_out_only_learned_classes(project, show):
    damage = blank()
    damage[50:55, 150:202] = damage[150:152, 300:302] = 1
    screen = show(car(), damage)
    assert listed(project) == {"front_bumper": False}
    screen.says("Damaged: front bumper.")
    screen.press("Enter")
    screen.saved(PHOTO)
    assert listed(project) == {"front_bumper": True}
    assert annotations.of(project.items.get(path=PHOTO))["parts"]["classes"] == [FRONT, REAR, HOOD]


def test_enter_shows_doubtful_damage_before_it_confirms_it(project, show):
    damage = blank()
    damage[50:70, 50:100] = 1
    screen = show(car(), damage, doubt=0.7)
    screen.press("Enter")
    screen.says("Probably wrong", "#about")
    assert screen.saved(PHOTO) == (None, None)
    screen.press("Enter")
    assert screen.saved(PHOTO)[1].any()


def test_a_speck_that_puts_a_part_on_the_list_is_offered_first(project, show):
    parts, damage = car(), blank()
    parts[55:60, 55:60], damage[50:70, 50:100] = HOOD, 1
    screen = show(parts, damage)
    assert listed(project) == {"front_bumper": False, "hood": False}
    screen.says("1 doubtful segment")
    screen.press("Enter")
    screen.says("It is tiny", "#about")
    screen.find("front bumper")
    screen.press("Enter")
    screen.saved(PHOTO)
    assert listed(project) == {"front_bumper": True}


def test_a_photo_in_which_the_model_rightly_finds_no_part_can_be_confirmed(project, show):
    screen = show(blank(), blank())
    screen.says("Saves that no part is in view")
    screen.press("Enter")
    screen.saved(PHOTO)
    assert annotations.is_complete(project.items.get(path=PHOTO))


def test_without_a_model_a_person_can_say_that_no_part_is_in_view(project, bring, browse, reviewer):
    bring({PHOTO: painted.photo(0)})
    screen = Screen(browse(reviewer, PATH)).shows(PHOTO)
    screen.press("i", "d", "Enter")
    screen.saved(PHOTO)
    assert annotations.is_complete(project.items.get())


@pytest.mark.parametrize("whole_claim", [False, True])
def test_an_untouched_photo_gets_the_new_model(
    project, bring, review, retrain, browse, reviewer, whole_claim
):
    bring({f"old{n}/a.png": painted.photo(n, "front") for n in range(6)})
    for item in project.items.all():
        review(item, "front")
    bring({PHOTO: painted.photo(9, "rear")})
    chosen = f"?claim={project.claims.get(group__name='new').pk}" if whole_claim else ""
    screen = Screen(browse(reviewer, PATH + chosen)).shows(PHOTO)
    screen.says("No model yet")
    retrain()
    screen.page.evaluate("dispatchEvent(new Event('focus'))")
    screen.says("Damaged: rear bumper")
