from reviewapp.projects import lifecycle
from reviewapp.vehicles.demo import seed


def test_the_pretrained_checks_sort_the_demo_as_a_person_would(run_jobs):
    seed.add()
    assert [job.error for job in run_jobs() if job.error] == []
    found = lifecycle.named(seed.SLUG).verifications.order_by("pk")
    honest, other_plate, other_car, blurred, resent, new, duplicate = found
    assert (honest.verdict, honest.plate) == ("approved", "KR482TN")
    assert (other_plate.verdict, other_plate.codes) == ("review", ["plate_changed"])
    assert (other_car.verdict, other_car.codes) == ("review", ["different_car"])
    assert (blurred.verdict, blurred.codes[0]) == ("retake", "blurred")
    assert (resent.codes, new.codes) == (["spoof"], ["no_reference"])
    assert "duplicate_plate" in duplicate.codes
