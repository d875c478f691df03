import random
from io import BytesIO

import pytest
from PIL import Image

from reviewapp.images import decoding
from tests import pictures


def noise(**options):
    return pictures.encoded(
        Image.frombytes("RGB", (40, 24), random.Random(0).randbytes(2880)), "JPEG", **options
    )


def is_accepted(data):
    try:
        decoding.inspect(data)
    except decoding.BadImage:
        return False
    return True


def decodes_in_full(data):
    try:
        Image.open(BytesIO(data), formats=["JPEG"]).load()
    except (OSError, Image.DecompressionBombError):
        return False
    return True


def damaged(data, chance):
    at = chance.randrange(len(data))
    stray = chance.choice([chance.randbytes(1), bytes([255, chance.randrange(0xC0, 256)]), bytes(50)])
    return chance.choice([data[:at], data[:at] + stray + data[at + chance.randrange(60) :]])


@pytest.mark.parametrize("options", [{}, {"restart_marker_blocks": 2}, {"progressive": True}])
def test_a_damaged_file_is_refused_just_when_it_cannot_be_decoded_in_full(options):
    whole, chance = noise(**options), random.Random(0)
    files = [whole, *(damaged(whole, chance) for _ in range(500))]
    accepted = list(map(is_accepted, files))
    assert accepted == list(map(decodes_in_full, files))
    assert set(accepted) == {True, False}


def test_a_file_that_ends_in_its_scan_is_refused():
    with pytest.raises(decoding.BadImage, match="damaged or truncated"):
        decoding.inspect(noise()[:-200])
