"""Files that were sent for a claim and are no photo."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from reviewapp.projects import heldout
from tests.claims import painted

API, PAGES = "/api/v1/projects/cars/claims/", "/projects/cars/claims/"


@pytest.mark.parametrize("outcome", ["", "accepted", "escalated"])
def test_a_refused_upload_changes_nothing(project, bring, review, api, reviewer, outcome):
    bring({"A/a.png": painted.photo(0)})
    review(project.items.get(), "front")
    client, url = api(reviewer), f"{API}{project.claims.get().pk}/"
    if outcome:
        client.post(f"{url}close/", {"outcome": outcome})
    before = client.get(url).json()
    for name, data in [("empty.jpg", b""), ("broken.jpg", b"\xff\xd8\xff"), ("invoice.pdf", b"%PDF")]:
        sent = {"reference": "A", "photos": [SimpleUploadedFile(name, data)]}
        assert client.post(API, sent, format="multipart").status_code == 400
        assert client.get(url).json() == before


def test_an_imports_broken_file_does_not_open_an_accepted_claim(project, bring, api, reviewer):
    bring({"A/a.png": painted.photo(0)})
    api(reviewer).post(f"{API}{project.claims.get().pk}/close/", {"outcome": "accepted"})
    bring({"A/a.png": painted.photo(0), "A/b.png": b"broken off"})
    assert project.claims.values_list("outcome", "round").get() == ("accepted", 1)


def test_a_dismissed_file_holds_nothing_up_even_if_it_is_imported_again(
    project, automated, bring, run_jobs, signed_in, reviewer
):
    name = next(f"N{n}" for n in range(9) if not heldout.is_held_out(project, "", f"N{n}"))
    files = {f"{name}/a.png": painted.photo(100, "front"), f"{name}/b.png": b"broken off"}
    bring(files)
    run_jobs()
    claim, pages = project.claims.get(group__name=name), signed_in(reviewer)
    assert claim.reason == "unprocessed_photo"
    before = claim.round
    for _ in range(2):
        page = pages.post(f"{PAGES}{claim.pk}/dismiss/", {"file": f"{name}/b.png"}, follow=True)
        assert page.text.count("<strong>Dismissed</strong>") == 1
        run_jobs()
        bring(files)
        claim.refresh_from_db()
        assert (claim.route, claim.round, claim.unreadable) == ("automatic", before, [])
