import numpy as np
import pytest

from reviewapp.claims.demo.synthetic import DAMAGE, PARTS, claims


@pytest.fixture(scope="module")
def photos():
    return list(claims(6, seed=1))


def test_the_seed_decides_everything(photos):
    assert next(claims(1, seed=1)).image == photos[0].image
    assert next(claims(1, seed=2)).image != photos[0].image
    assert len({photo.name for photo in photos}) == len({photo.parts.tobytes() for photo in photos}) == 12


def test_each_claim_shows_every_part_and_some_damage_on_a_part(photos):
    for side, front in zip(photos[::2], photos[1::2], strict=True):
        assert side.claim == front.claim
        assert set(np.unique([side.parts, front.parts])) == {0, *PARTS}
        assert side.damage.any() or front.damage.any()
    assert all(photo.parts[photo.damage > 0].all() for photo in photos)
    assert set(np.unique([photo.damage for photo in photos])) == {0, *DAMAGE}


def test_the_masks_move_with_the_car(photos):
    (headlight,) = (value for value, name in PARTS.items() if name == "headlight")
    for photo in photos[::2]:
        red, _, blue = np.asarray(photo.image)[photo.parts == headlight].mean(axis=0)
        assert 130 < red < blue
