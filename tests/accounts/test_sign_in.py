from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from reviewapp.accounts import throttling


def attempt(name, password, address="192.0.2.1", to="/sign-in/", **headers):
    return Client(REMOTE_ADDR=address, headers=headers).post(to, {"username": name, "password": password})


def guess(times, name="reviewer", **where):
    return [attempt(name, "wrong", **where).status_code for _ in range(times)]


def test_a_name_signs_in_whatever_its_case(reviewer):
    assert attempt("ReViewer", "password").url == "/"


def test_an_unknown_name_and_a_wrong_password_get_the_same_answer(reviewer):
    for name in ("reviewer", "nobody"):
        assert "Wrong name or password" in attempt(name, "wrong").text


def test_after_five_guesses_even_the_right_password_has_to_wait(reviewer, time_machine):
    assert guess(6) == [200] * 5 + [429]
    assert attempt("REVIEWER", "password").status_code == 429
    time_machine.move_to(timezone.now() + throttling.WINDOW + timedelta(seconds=1))
    assert attempt("reviewer", "password").status_code == 302


def test_a_strangers_guesses_do_not_lock_the_owner_out(reviewer):
    guess(throttling.PER_NAME + 5)
    assert attempt("reviewer", "password", address="192.0.2.2").status_code == 302


def test_a_forwarded_for_header_is_not_believed_without_a_proxy(reviewer):
    guess(5)
    assert attempt("reviewer", "password", x_forwarded_for="192.0.2.9").status_code == 429


def test_guessing_across_names_or_addresses_is_slowed_too(reviewer, monkeypatch):
    monkeypatch.setattr(throttling, "PER_ADDRESS", 3)
    monkeypatch.setattr(throttling, "PER_NAME", 3)
    assert [guess(1, name=f"name{n}")[0] for n in range(4)] == [200, 200, 200, 429]
    assert [guess(1, address=f"192.0.2.{n}")[0] for n in range(10, 14)] == [200, 200, 200, 429]


def test_signing_in_forgives_earlier_typos(reviewer):
    guess(4)
    attempt("reviewer", "password")
    assert guess(5) == [200] * 5


def test_sign_in_returns_only_to_this_site(reviewer):
    assert attempt("reviewer", "password", to="/sign-in/?next=/account/").url == "/account/"
    assert attempt("reviewer", "password", to="/sign-in/?next=https://example.invalid/").url == "/"


def test_a_new_password_signs_other_browsers_out(reviewer, signed_in):
    here, there = signed_in(reviewer), signed_in(reviewer)
    new = "eleven green wheels"
    here.post("/account/", {"old_password": "password", "new_password1": new, "new_password2": new})
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)
    assert attempt("reviewer", new).status_code == 302


def test_a_live_part_of_a_page_reloads_it_when_the_sign_in_has_expired(project, client):
    answer = client.get("/projects/cars/models/activity/", headers={"HX-Request": "true"})
    assert answer.headers["HX-Refresh"] == "true"


@pytest.mark.parametrize("path", ["/projects/cars/models/retrain/", "/api/v1/projects/cars/train/"])
def test_a_cookie_alone_changes_nothing(project, owner, path):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    assert client.post(path).status_code == 403
    assert not project.jobs.exists()


def test_a_page_left_open_cannot_act_as_the_next_person_to_sign_in(reviewer, teammate, signed_in):
    answer = signed_in(teammate).get("/api/v1/projects/", headers={"Walkaround-User": str(reviewer.pk)})
    assert answer.status_code == 401
