import re
from urllib.parse import quote

from django.db import transaction
from django.test import Client

from tests import addresses
from tests.everywhere import doors

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# Renderings have nothing to erase.
ERASING = {"erase", "api_erase", "retention", "retention_preview", "retention_off"}


def knock(client, method, path):
    """The answer's status, or "sign in". Whatever the request changed is taken back."""
    cookies = client.cookies.copy()
    with transaction.atomic():
        # Pages take a POST with no fields for a GET.
        response = client.generic(method, path, "a=b", "application/x-www-form-urlencoded")
        if response.streaming:
            response.getvalue()
        transaction.set_rollback(True)
    client.cookies.update(cookies)
    if response.status_code == 401 or response.get("Location") == f"/sign-in/?next={quote(path)}":
        return "sign in"
    return response.status_code


def expected(person, level, reviewer_role, path):
    if person in doors.admitted(level, reviewer_role):
        return "let in"
    if person == "anonymous":
        return "sign in"
    # An outsider must not learn that the project exists.
    return 404 if person == "outsider" and re.search(r"/(projects|items)/.", path) else 403


def test_every_address_lets_in_whom_it_should_and_nobody_else(site, signed_in, settings, monkeypatch):
    settings.OIDC_ISSUER = "https://provider.invalid"
    monkeypatch.setattr("reviewapp.accounts.oidc.begin", lambda *_, **__: settings.OIDC_ISSUER)
    monkeypatch.setattr("reviewapp.accounts.oidc.purpose", lambda _: None)
    clients = {name: signed_in(user) for name, user in site.people.items()} | {"anonymous": Client()}
    wrong, walked = [], set()
    for project in site.projects:
        paths = addresses.of(project, secret=site.secret)
        assert paths.keys() - doors.NEEDS.keys() == set(), "Say in doors.py who may use these."
        elsewhere = addresses.of(project, secret=site.secret, slug=f"other-{project.kind}")
        bare = addresses.of(project, secret=site.secret, slug=f"other-{project.kind}", blank=True)
        for name, path in paths.items():
            if path in walked or (name in ERASING and not project.workflow.erasure.erasables):
                continue
            walked.add(path)
            if name == "api_erase":
                query = f"?id={addresses.values(project)['subject_id']}"
                path, elsewhere[name], bare[name] = (
                    path + query,
                    elsewhere[name] + query,
                    f"{bare[name]}?id={2**40}",
                )
            at_best = {method: knock(clients["site admin"], method, path) for method in METHODS}
            if all(status in (404, 405) for status in at_best.values()):
                wrong.append(f"{path} was not really tried: {at_best}")
            # A page that takes any method treats the rare ones as it does POST.
            usual = METHODS[:2] if 405 not in at_best.values() else METHODS
            for method in (method for method in usual if at_best[method] != 405):
                level = doors.NEEDS.get(f"{name}:{method}", doors.NEEDS[name])
                for person, client in clients.items():
                    status = at_best[method] if person == "site admin" else knock(client, method, path)
                    got = status if status in ("sign in", 403, 404) or status >= 500 else "let in"
                    if got != expected(person, level, project.workflow.reviewer_role, path):
                        wrong.append(f"{method} {path} as {person}: {status}")
                if elsewhere[name] not in (path, bare[name]):
                    # Their own project's address with our project's ids is no better than with unknown ids.
                    crossed, unknown = (
                        knock(clients["outsider"], method, p[name]) for p in (elsewhere, bare)
                    )
                    if crossed != unknown or crossed == 200:
                        wrong.append(f"{method} {elsewhere[name]} as outsider: {crossed}")
    assert not wrong, "\n".join(wrong)
    assert {name for name in doors.NEEDS if not name.endswith(METHODS)} == addresses.names()
