import random

import pytest
from PIL import Image

from reviewapp.images import decoding, jpeg
from tests import pictures


def noise(**options):
    return pictures.encoded(
        Image.frombytes("RGB", (40, 24), random.Random(0).randbytes(2880)), "JPEG", **options
    )


def verdict(data):
    try:
        return decoding.inspect(data)
    except decoding.BadImage as error:
        return str(error)


def damaged(data, chance):
    at = chance.randrange(len(data))
    stray = chance.choice([chance.randbytes(1), bytes([255, chance.randrange(0xC0, 256)]), bytes(50)])
    return chance.choice([data[:at], data[:at] + stray + data[at + chance.randrange(60) :]])


@pytest.mark.parametrize("options", [{}, {"restart_marker_blocks": 2}])
def test_the_short_check_gives_the_verdict_of_decoding_everything(options, monkeypatch):
    whole, chance = noise(**options), random.Random(0)
    assert len(jpeg.without_scan(whole)) < len(whole) - 400
    files = [whole, *(damaged(whole, chance) for _ in range(500))]
    short = list(map(verdict, files))
    monkeypatch.setattr(jpeg, "without_scan", bytes)
    assert short == list(map(verdict, files))
    assert {type(found) for found in short} == {str, decoding.Facts}


def test_a_progressive_file_is_left_whole():
    assert jpeg.without_scan(noise(progressive=True)) == noise(progressive=True)
