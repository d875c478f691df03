"""A verdict on one photo does not pass to the photo that replaces it."""

from tests.vehicles.staged import photo

VERDICTS = "file,vehicle,verdict\nV1/a.png,V1,approved\n"


def standing(project):
    return project.items.get().label, project.vehicles.get().reference_id is not None


def test_another_car_under_an_approved_name_is_checked_anew_and_is_no_reference(
    project, bring, networks, run_jobs, queued
):
    bring({"V1/a.png": photo()}, labels=VERDICTS)
    run_jobs()
    assert bring({"V1/a.png": photo("blue")}, labels=VERDICTS).held_back == 1
    assert [job.error for job in run_jobs()] == [""]
    assert standing(project) == ("", False)
    assert queued() == [project.items.get().pk]

    bring({}, labels=VERDICTS, repeat_labels=True)
    assert standing(project) == ("approved", True)
    assert (project.verifications.get().verdict, queued()) == ("approved", [])


def test_the_approval_of_a_broken_replacement_does_not_make_the_rejected_photo_a_reference(project, bring):
    bring({"V1/a.png": photo()}, labels=VERDICTS.replace("approved", "rejected"))
    bring({"V1/a.png": b"broken"}, labels=VERDICTS)
    assert standing(project) == ("rejected", False)


def test_a_newer_photo_on_file_is_on_file(project, bring):
    bring({"V1/a.png": photo()})
    assert bring({"V1/a.png": photo(shot=2)}).held_back == 0
    assert standing(project) == ("on_file", True)
