import re
import socket
import threading
import time
from datetime import timedelta
from html import unescape

import pytest
from django.test import Client
from django.utils import timezone

from reviewapp.accounts import invitations, people, throttling
from reviewapp.accounts.models import Identity, User
from reviewapp.auditlog.models import AuditAction, AuditEntry
from tests.accounts import local_provider


@pytest.fixture(autouse=True)
def provider(db, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with local_provider.Provider() as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID = server.url, local_provider.CLIENT_ID
        settings.OIDC_CLIENT_SECRET = local_provider.CLIENT_SECRET
        yield server
        server.shutdown()


@pytest.fixture
def way_back(provider):
    """way_back(response, subject, **profile): where the provider that this response leads to sends them."""

    def go(leaving, subject, **profile):
        address = leaving.get("Location") or unescape(re.search(r'url=([^"]+)', leaving.text)[1])
        return provider.authorize(address, subject, **profile)

    return go


@pytest.fixture
def sign_on(way_back):
    """sign_on(subject, **profile): the page that a new browser ends up on."""

    def go(subject, start="/sso/", **profile):
        client = Client()
        return client.get(way_back(client.get(start), subject, **profile), follow=True)

    return go


def who(page):
    return page.context["user"].username


def test_a_newcomer_gets_no_role_and_is_known_again_by_subject_alone(sign_on, project):
    page = sign_on("s1", "/sso/?next=/account/", preferred_username="ana lópez", email="ana@example.com")
    assert (who(page), page.request["PATH_INFO"]) == ("ana_lópez", "/account/")
    assert page.client.get("/projects/cars/").status_code == 404
    assert not User.objects.get().has_usable_password()
    assert who(sign_on("s1", preferred_username="renamed")) == "ana_lópez"
    assert AuditEntry.objects.filter(action=AuditAction.SIGN_IN, by=User.objects.get()).count() == 2
    Identity.objects.update(issuer="https://former.test")
    assert who(sign_on("s1", preferred_username="other")) == "other"


def test_the_same_name_or_address_takes_over_no_account(sign_on, site_admin):
    User.objects.update(email="root@example.com")
    page = sign_on("s2", preferred_username="ROOT", email="root@example.com")
    assert (who(page), "There is an account named" in page.text) == ("", True)
    assert who(sign_on("s3", email="root@example.com")) == "root@example.com"


def test_an_account_is_connected_with_its_password_and_an_admin_can_undo_it(
    sign_on, way_back, reviewer, site_admin, signed_in
):
    early, client = sign_on("s4").client, signed_in(reviewer)
    assert client.post("/account/sso/", {"password": "wrong"}).url == "/account/"
    client.get(way_back(client.post("/account/sso/", {"password": "password"}), "s4"))
    assert who(sign_on("s4")) == "reviewer"
    assert early.get("/").status_code == 302

    admin = signed_in(site_admin)
    taken = admin.get(way_back(admin.post("/account/sso/", {"password": "password"}), "s4"), follow=True)
    assert "You sign on as “reviewer” already" in taken.text
    admin.post(f"/people/{reviewer.pk}/disconnect/")
    assert who(sign_on("s4")) == ""


def test_an_invitation_connects_once_and_the_first_admin_needs_a_password(way_back, client):
    assert client.post(f"{invitations.first_admin_path()}sso/").status_code == 404
    link, other = invitations.invite(user=people.add(name="bo")), Client()
    first, second = way_back(client.post(f"{link}sso/"), "s5"), way_back(other.post(f"{link}sso/"), "s6")
    assert who(client.get(first, follow=True)) == "bo"
    assert "no longer works" in other.get(second, follow=True).text
    assert Identity.objects.get().subject == "s5"


@pytest.mark.parametrize("by_link", [False, True])
@pytest.mark.parametrize("seconds_ago", [30 * 24 * 3600, 600, -600, None])
def test_connecting_needs_a_fresh_sign_on(provider, way_back, reviewer, signed_in, by_link, seconds_ago):
    provider.wrong_claims = {"auth_time": seconds_ago and int(time.time()) - seconds_ago}
    client = Client() if by_link else signed_in(reviewer)
    action = f"{invitations.invite(user=reviewer)}sso/" if by_link else "/account/sso/"
    leaving = client.post(action, {"password": "password"})
    assert "prompt=login&amp;max_age=120" in leaving.text
    assert "The sign-on provider did not" in client.get(way_back(leaving, "s"), follow=True).text
    assert "auth_time" in AuditEntry.objects.get(action=AuditAction.FAILED_SIGN_IN).detail
    assert not Identity.objects.exists()

    provider.wrong_claims = {}
    client.get(way_back(client.post(action, {"password": "password"}), "s"))
    assert Identity.objects.get().user == reviewer


def test_an_older_session_at_the_provider_will_do_for_signing_on(provider, sign_on):
    provider.wrong_claims = {"auth_time": int(time.time()) - 30 * 24 * 3600}
    assert who(sign_on("s", preferred_username="ana")) == "ana"


def test_a_name_with_a_joiner_is_kept(sign_on):
    sign_on("s", preferred_username="علی\u200cرضی")
    assert Identity.objects.get().known_as == "علی\u200cرضی"


def test_a_sign_on_lasts_half_a_day_and_the_switched_off_stay_out(sign_on, time_machine):
    client = sign_on("s7").client
    time_machine.move_to(timezone.now() + timedelta(hours=13))
    assert client.get("/").status_code == 302
    User.objects.update(is_active=False)
    page = sign_on("s7", preferred_username="fresh")
    assert (who(page), "is switched off" in page.text, User.objects.count()) == ("", True, 1)


def test_the_way_back_works_once_in_its_own_browser_and_stays_on_this_site(way_back, client):
    back = way_back(client.get("/sso/?next=https://elsewhere.test/"), "s8")
    assert "another browser" in Client().get(back, follow=True).text
    assert client.get(back).url == "/"
    assert "has been used" in client.get(back, follow=True).text


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [
        ("wrong_claims", {"nonce": "other"}, "'nonce'"),
        ("wrong_claims", {"aud": "other"}, "'aud'"),
        ("wrong_claims", {"iss": "https://other.test"}, "'iss'"),
        ("wrong_claims", {"exp": 1}, "expired"),
        ("wrong_claims", {"sub": "a\0b"}, "usable subject"),
        ("signing_key", local_provider.new_key(), "signature"),
        ("wrong_answer", {"id_token": None, "userinfo": {"sub": "s9"}}, "no ID token"),
        ("wrong_answer", {"error": "invalid_client\0"}, "invalid_client"),
    ],
)
def test_a_token_that_is_not_right_is_refused_and_logged(sign_on, provider, fault, value, cause):
    setattr(provider, fault, value)
    assert "could not be accepted" in sign_on("s9").text
    assert cause in AuditEntry.objects.get(action=AuditAction.FAILED_SIGN_IN).detail
    assert not User.objects.exists()


def test_a_provider_that_refuses_or_is_down_is_explained_and_passwords_still_work(
    sign_on, client, settings, site_admin
):
    assert "did not let you in" in sign_on(None).text
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        settings.OIDC_ISSUER = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        page = client.get("/sso/?next=/people/", follow=True)
    assert ("is not answering" in page.text, page.context["next"]) == (True, "/people/")
    assert client.post("/sign-in/", {"username": "root", "password": "password"}).url == "/"


def test_a_provider_that_calls_itself_by_another_issuer_is_not_used(client, settings):
    settings.OIDC_ISSUER += "/"
    assert "could not be accepted" in client.get("/sso/", follow=True).text
    assert "mismatching_issuer" in AuditEntry.objects.get().detail


def test_it_is_limited_and_off_unless_configured(client, settings, monkeypatch):
    assert "/sso/?next=%2Fpeople%2F" in client.get("/people/", follow=True).text
    monkeypatch.setattr(throttling.SignOns, "limit", 0)
    assert "Too many sign-ons" in client.get("/sso/", follow=True).text
    settings.OIDC_ISSUER = ""
    assert ("/sso/" in client.get("/sign-in/").text, client.get("/sso/").status_code) == (False, 404)
