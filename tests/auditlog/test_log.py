from django.core.management import call_command

from reviewapp.auditlog.models import AuditEntry
from reviewapp.training.models import ModelVersion


def logged(since=0):
    return [
        (e.action, e.by and e.by.username, e.detail)
        for e in AuditEntry.objects.filter(pk__gt=since).order_by("pk")
    ]


def test_sign_ins_are_logged_without_what_was_typed_by_mistake(owner, client):
    for name, password in (("my-secret-word", "x"), ("owner", "x"), ("owner", "password")):
        client.post("/sign-in/", {"username": name, "password": password})
    assert logged()[-3:] == [
        ("failed_sign_in", None, "As an unknown name, from 127.0.0.1"),
        ("failed_sign_in", None, "As owner, from 127.0.0.1"),
        ("sign_in", "owner", "From 127.0.0.1"),
    ]


def test_tokens_are_logged_with_who_made_or_revoked_them_for_whom(site_admin, reviewer, signed_in):
    admin, theirs, start = (
        signed_in(site_admin),
        f"/people/{reviewer.pk}/",
        AuditEntry.objects.latest("pk").pk,
    )
    admin.post(f"{theirs}tokens/", {"name": "ci"})
    signed_in(reviewer).post(f"{theirs}tokens/{reviewer.tokens.get().pk}/revoke/")
    call_command("adduser", "reviewer", "--role=qa", "--token")
    admin.post(theirs, {})
    admin.post(theirs, {"is_active": "on"})
    assert logged(start) == [
        ("token", "root", "Made the token “ci” for reviewer"),
        ("token", "reviewer", "Revoked the token “ci” of reviewer"),
        ("token", None, "Made the token “Made by adduser” for reviewer"),
        ("token", "root", "Revoked the token “Made by adduser” of reviewer"),
        ("role", "root", "reviewer is switched off (an ordinary account)"),
        ("role", "root", "reviewer is switched on again"),
        ("role", "root", "reviewer is an ordinary account"),
    ]


def test_roles_exports_activations_and_deletion_are_logged_and_outlive_the_project(
    project, owner, outsider, site_admin, signed_in, stock, learner, run_jobs
):
    stock(20, labelled=16)
    browser, start = signed_in(owner), AuditEntry.objects.latest("pk").pk
    call_command("train", "cars")
    project.scopes.update(active_version=None)
    browser.post(f"/projects/cars/models/{ModelVersion.objects.get().pk}/activate/")
    browser.post("/projects/cars/members/", {"user": outsider.pk, "role": "qa"})
    assert signed_in(outsider).get("/projects/cars/audit-log/").status_code == 403
    browser.post(f"/projects/cars/members/{outsider.memberships.get().pk}/remove/")
    b"".join(browser.get("/api/v1/projects/cars/export/").streaming_content)
    page = browser.get("/projects/cars/audit-log/?action=role").text
    assert "outsider is qa" in page
    assert "As csv" not in page
    browser.post("/projects/cars/delete/", {"slug": "cars"})
    assert [entry[:2] for entry in logged(start)] == [
        ("activation", None),
        *((action, "owner") for action in ("activation", "role", "role", "export", "deletion")),
    ]
    assert browser.get("/audit-log/").status_code == 403
    assert "The project “Cars”" in signed_in(site_admin).get("/audit-log/").text
