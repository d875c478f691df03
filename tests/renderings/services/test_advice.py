import pytest

from ml.interval import Interval
from reviewapp.renderings.services.progress import advise


@pytest.mark.parametrize(
    ("f2", "rise", "words"),
    [
        (Interval(0.97, 0.93, 0.99), 0.05, "can stop"),
        (Interval(0.85, 0.8, 0.9), 0.05, "will help"),
        (Interval(0.97, 0.7, 1), 0, "Spot checks"),
        (Interval(0.8, 0.7, 0.85), 0, "stopped helping"),
    ],
)
def test_advice_follows_the_interval_and_the_curve(f2, rise, words):
    assert words in advise(f2, rise=rise, fewest_labels=300, all_trained=True)
    assert "Label on" in advise(f2, rise=rise, fewest_labels=300, all_trained=False)
