import itertools

import numpy as np
import pytest

from ml.vehicles.plates.decoding import likelihood, vote
from ml.vehicles.plates.ocr import ALPHABET
from ml.vehicles.plates.text import key, marked, normalise


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (" ab-123.cd ", "AB123CD"),
        ("а123вс 77", "A123BC77"),  # noqa: RUF001
        ("ΙΚΥ-1234", "IKY1234"),  # noqa: RUF001
        ("皖Ａ·１２３", "皖A123"),  # noqa: RUF001
        ("tü\u2013ж 1", "TÜЖ1"),
        ("- .", ""),
    ],
)
def test_only_the_characters_count(written, plain):
    assert normalise(written) == plain


def test_o_and_i_match_their_digits_unless_strict():
    assert key("OI-7") == key("017")
    assert key("OI-7", strict=True) != key("017", strict=True)
    assert key("B8D") != key("88D") != key("880")


@pytest.mark.parametrize(
    ("text", "other", "strict", "places"),
    [
        ("AB-123", "ab123", False, []),
        ("A1123", "A1223", False, [2]),
        ("XAB123", "AB123", False, [0]),
        ("ABO", "AB0", False, []),
        ("ABO", "AB0", True, [2]),
        ("AB", "", False, [0, 1]),
    ],
)
def test_the_characters_that_differ_are_marked(text, other, strict, places):
    marks = marked(text, other, strict=strict)
    assert "".join(character for character, _ in marks) == normalise(text)
    assert [place for place, (_, differs) in enumerate(marks) if differs] == places


def steps(*choices):
    """Each step is a character, or characters with their probabilities. A blank follows each."""
    rows = np.zeros((2 * len(choices), len(ALPHABET)), np.float32)
    rows[1::2, 0] = 1
    for row, choice in zip(rows[::2], choices, strict=True):
        for character, chance in (choice if isinstance(choice, dict) else {choice: 1}).items():
            row[ALPHABET.index(character)] = chance
    return rows


@pytest.mark.parametrize("text", ["", "0", "01", "00", "101"])
def test_the_likelihood_sums_every_alignment(text):
    chances = np.random.default_rng(0).dirichlet(np.ones(3), 5)
    total = sum(
        chances[range(5), path].prod()
        for path in itertools.product(range(3), repeat=5)
        if "".join(ALPHABET[index] for index, _ in itertools.groupby(path) if index) == text
    )
    assert likelihood(chances, text) == pytest.approx(total)


def test_a_dissenting_picture_is_outvoted_and_costs_confidence():
    assert vote([steps(*"1AB2"), steps(*"AB2"), steps(*"AB2")]) == ("AB2", pytest.approx(2 / 3))


def test_doubt_between_o_and_zero_costs_no_confidence():
    assert vote([steps("A", {"O": 0.6, "0": 0.4})]) == ("AO", pytest.approx(1))


def test_a_chinese_character_is_a_province_only_at_the_start():
    assert vote([steps({"?": 0.9, "皖": 0.1}, *"A12345")]).text == "皖A12345"
    assert vote([steps(*"AB", "京", *"1234")]).text == "AB1234"
