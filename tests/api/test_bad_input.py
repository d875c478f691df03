"""Whatever is sent, the answer is never a server error."""

import json

import pytest

from reviewapp.review import schedule
from reviewapp.review.models import Decision
from tests import addresses

ODD_TEXT = ["a\0b", "9" * 30, "-1", "1:" + "9" * 30, "9" * 30 + ":1", "👀" * 600, "nan", ""]
ODD_JSON = ["a\0b", "\ud800", 10**30, -1, 1.5, True, None, [], {"a": [1]}]
QUERY = ["model", "view", "label", "prediction", "order", "after", "size", "format", "newest", "next", "lang"]
FORM = ["name", "slug", "kind", "user", "role", "username", "password", "retrain_every", "items", "upload"]
SENSIBLE = {
    "api:projects": {"slug": "vans", "kind": "renderings", "name": "Vans"},
    "api:queue": {"model": "", "view": "side", "audit_only": False, "count": 1},
    "api:next": {"model": "", "view": "side"},
    "api:decisions": {"label": "ok", "note": "", "duration_ms": 1, "revision": 1, "key": ""},
    "api:undo": {"key": ""},
}


@pytest.fixture
def admin(site_admin, signed_in):
    """A server error raises in the test."""
    return signed_in(site_admin)


@pytest.fixture
def everywhere(project, owner, stock, learner, run_jobs):
    stock(20, labelled=16)
    schedule.retrain(project=project)
    run_jobs()
    return {name: path for name, path in addresses.of(project).items() if name not in ("sign_out", "schema")}


def test_odd_query_strings_and_forms(everywhere, admin):
    for name, path in everywhere.items():
        for value in ODD_TEXT:
            assert admin.get(path, dict.fromkeys(QUERY, value)).status_code < 500, (name, value)
            assert admin.post(path, dict.fromkeys(FORM, value) | {"label": "ok"}).status_code < 500, name


def test_one_odd_filter_among_good_ones(everywhere, admin):
    for name in ("api:items", "api:export"):
        for field in QUERY:
            for value in ODD_TEXT[:2]:
                assert admin.get(everywhere[name], {field: value}).status_code in (200, 400), (field, value)


def test_one_odd_json_value_among_good_ones(everywhere, admin):
    for name, body in SENSIBLE.items():
        for odd in [*ODD_JSON, *(body | {field: value} for field in body for value in ODD_JSON)]:
            assert admin.post(everywhere[name], json.dumps(odd), "application/json").status_code < 500, odd


def test_ids_too_large_for_the_database(project, everywhere, admin):
    ids = ["item_id", "scope_id", "job_id", "version_id", "member_id", "user_id", "token_id", "fault_id"]
    for name, path in addresses.of(project, **dict.fromkeys(ids, 10**30)).items():
        if str(10**30) in path:
            assert {admin.get(path).status_code, admin.post(path).status_code} <= {302, 404, 405}, name


@pytest.mark.parametrize(
    ("body", "content_type", "status"),
    [
        (b"{", "application/json", 400),
        (b"\xff\xfe", "application/json", 400),
        (b"[" * 100_000, "application/json", 400),
        (b'{"label": "ok", "revision": 1e999}', "application/json", 400),
        (b'{"label": "ok", "revision": ' + b"9" * 5000 + b"}", "application/json", 400),
        (b" " * 3_000_000, "application/json", 413),
        (b"label=ok", "text/plain", 415),
        (b"label=ok", "multipart/form-data", 400),
    ],
    ids=["cut", "binary", "deep", "infinite", "endless", "large", "text", "boundless"],
)
def test_a_broken_body_is_refused_in_json(stock, admin, body, content_type, status):
    answer = admin.generic("POST", f"/api/v1/items/{stock(1)[0].pk}/decisions/", body, content_type)
    assert (answer.status_code, Decision.objects.count()) == (status, 0)
    assert answer.json()


@pytest.mark.parametrize("referer", ["nowhere", "https://example.invalid/", "http://[", "?"])
def test_a_refused_form_returns_to_this_site_whatever_the_referer(project, admin, referer):
    answer = admin.post("/projects/cars/delete/", headers={"Referer": referer})
    assert answer.status_code == 302
    assert "//" not in answer.url


@pytest.mark.parametrize("header", ["Bearer", "Bearer a b", "Bearer \0", "Bearer é", "Basic YTpi"])
def test_an_odd_token_is_no_token(db, client, header):
    assert client.get("/api/v1/projects/", headers={"Authorization": header}).status_code == 401
