from itertools import count

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.vehicles.models import Verification
from reviewapp.vehicles.services import overview, submitting
from tests.vehicles.staged import photo


@pytest.fixture
def add(project):
    """add(number, advice, codes, label, weight=1): unflagged ones at weight 1 are in shadow mode."""
    shots = count()

    def make(number, advice, codes, label, weight=1):
        files = [SimpleUploadedFile("x.png", photo(shot=next(shots))) for _ in range(number)]
        ids = [submitting.submit(project=project, photo=submitting.received(file)).pk for file in files]
        answer = "review" if weight == 1 else advice
        codes = [*codes, "shadow_mode"] if answer != advice else codes
        said = {"advice": advice, "answer": answer, "codes": codes, "verdict": label or answer}
        Verification.objects.filter(pk__in=ids).update(weight=weight, **said)
        project.items.filter(pk__in=ids).update(label=label)
        return ids

    return make


@pytest.fixture
def page(owner, signed_in):
    return lambda: signed_in(owner).get("/projects/cars/vehicles/").text


def test_the_rates_leave_out_first_photos_and_outlast_shadow_mode(project, add, page):
    (false_approval,) = add(1, "approved", [], "rejected")
    add(10, "approved", [], "approved")
    needless = add(2, "retake", ["blurred"], "approved")
    add(9, "review", ["different_car"], "rejected")
    add(4, "review", ["no_reference"], "approved")
    figures = overview.of(project)
    assert [rate.value for rate in figures.tpr_and_fpr] == pytest.approx([10 / 12, 1 / 10])
    assert [row.decided for row in figures.table] == [[1, 0, 10], [0, 0, 2], [9, 0, 0], [0, 0, 4]]
    assert [found.pk for found in figures.disagreements] == [false_approval, *reversed(needless)]
    for words in ("Would have been decided with no person</span><strong>50%", "1 false approval<"):
        assert words in page()

    add(1, "approved", [], "", weight=0)
    assert overview.of(project).tpr_and_fpr[0].value == pytest.approx(120 / 142)
    # From the first spot check on, it stands for the automatic approvals.
    add(1, "approved", [], "rejected", weight=2)
    assert overview.of(project).tpr_and_fpr[1].value == pytest.approx(3 / 12)


def test_a_backlog_is_named_and_does_not_flatter_the_checks(project, add, page):
    add(10, "approved", [], "approved")
    add(10, "review", ["spoof"], "rejected")
    waiting = add(5, "review", ["reference_unclear"], "")
    early = overview.of(project).tpr_and_fpr[0]
    assert "provisional: 5 of their photos still wait for" in page()
    project.items.filter(pk__in=waiting).update(label="approved")
    assert early.value == overview.of(project).tpr_and_fpr[0].value == pytest.approx(10 / 15)
    assert early.high > 0.99
    assert "provisional" not in page()
