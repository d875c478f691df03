"""The real learner, on renderings with a transparent background whose white roof may be missing."""

import random

import pytest
from PIL import Image

from reviewapp.drawn import painting
from reviewapp.drawn.cars import OPTIONS, SHAPES
from reviewapp.images.encoding import encode
from reviewapp.renderings.worker import engine
from reviewapp.review import schedule
from reviewapp.review.models import Prediction

ROOF = next(shape for shape in SHAPES["side"] if shape.colour == "roof")
FAULTS = ["", "", "", "roof", "", "missing wheel"]


def rendering(number):
    chance, fault = random.Random(number), FAULTS[number % len(FAULTS)]
    image = Image.new("RGBA", (224, 140))
    painting.paint(image, SHAPES["side"], {name: chance.choice(OPTIONS[name]) for name in OPTIONS}, fault)
    corner, mask = painting.footprint(ROOF, image.size)
    image.paste((255, 255, 255, 0 if fault == "roof" else 255), corner, mask.point(lambda v: 255 * (v > 0)))
    return encode(image, "PNG")


def path(number):
    return f"side/{number:03}.png"


@pytest.fixture
def train(project, bring, run_jobs):
    rows = [f"{path(n)},{'defective' if FAULTS[n % 6] else 'ok'}\n" for n in range(60) if n % 6 != 3]
    bring({path(n): rendering(n) for n in range(96) if n % 6 != 3}, labels="file,label\n" + "".join(rows))

    def run():
        schedule.retrain(project=project)
        assert all(job.state == "done" for job in run_jobs())

    return run


def test_a_version_trained_on_white_keeps_seeing_white_and_the_next_finds_the_missing_roof(
    project, bring, run_jobs, train, monkeypatch
):
    def forwarded(numbers):
        said = Prediction.objects.filter(item__path__in=map(path, numbers))
        assert len(said) == len(numbers)
        return sum(prediction.label == "defective" for prediction in said)

    with monkeypatch.context() as patch:
        patch.setattr(engine, "BACKDROP", "white")
        train()
    first = project.scopes.get().active_version
    first.settings = {"learner": first.settings["learner"]}
    first.save()

    ok, roofless, wheelless = (range(120 + fault, 180, 6) for fault in (0, 3, 5))
    bring({path(n): rendering(n) for n in (*ok, *roofless, *wheelless)})
    run_jobs()
    assert forwarded(ok) <= 2
    assert forwarded(roofless) <= 2
    assert forwarded(wheelless) == 10

    # The cache is full of features on white, which must not be mixed with the new ones.
    train()
    assert project.scopes.get().active_version != first
    assert forwarded(ok) <= 2
    assert forwarded(roofless) == forwarded(wheelless) == 10
