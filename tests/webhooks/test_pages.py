from reviewapp.auditlog.models import AuditEntry
from reviewapp.projects import lifecycle
from reviewapp.webhooks.models import Delivery

PAGE = "/projects/cars/webhooks/"


def test_an_admin_adds_tests_resends_and_removes(project, owner, signed_in, receiver, send):
    pages, server = signed_in(owner), receiver(404)
    form = {"url": server.url, "events": ["model.activated"]}
    added, webhook = pages.post(PAGE, form), project.webhooks.get()
    own = f"{PAGE}{webhook.pk}/"
    assert webhook.secret in added.text
    assert webhook.secret not in pages.get(PAGE).text + pages.get(own).text + pages.post(PAGE, form).text

    pages.post(f"{own}test/")
    send()
    shown = pages.get(own).text
    assert ("Retrying" in shown, "404 Not Found" in shown, "Words of" in shown) == (True, True, False)
    server.answer = 200
    pages.post(f"{own}again/{webhook.deliveries.get().pk}/")
    send()
    assert "Delivered" in pages.get(PAGE).text
    webhook.deliveries.update(state="failed")
    pages.post(f"{own}again/")
    send()
    assert len(server.got) == 3

    assert [pages.post(f"{own}remove/").status_code for _ in range(2)] == [302, 302]
    assert (project.webhooks.count(), Delivery.objects.count()) == (0, 0)
    logged = [entry.detail for entry in AuditEntry.objects.filter(project=project, by=owner)]
    assert [("receiver.test" in line, "private" in line) for line in logged] == [(True, False)] * 2


def test_a_bad_address_or_event_is_explained_and_not_saved(project, owner, signed_in):
    pages = signed_in(owner)
    cases = {
        "https://receiver.test/": "private address",
        "https://unknown.test/": "could not be looked up",
        f"https://{'a' * 70}.test/": "could not be looked up",
        "https://xn--/": "errorlist",
        "receiver.test": "whole address",
        "ftp://receiver.test/": "whole address",
        "https://me:pw@receiver.test/": "name and password",
        "https://receiver.test:99999/": "errorlist",
        "https://[oops/": "errorlist",
        "https://receiver.test/\0": "Null characters",
    }
    for url, why in cases.items():
        assert why in pages.post(PAGE, {"url": url, "events": ["model.stored"]}).text, url
    assert "valid choice" in pages.post(PAGE, {"url": "https://a.test/", "events": ["claim.routed"]}).text
    assert not project.webhooks.exists()


def test_only_the_projects_own_admin_reaches_a_webhook(hook, reviewer, outsider, signed_in):
    webhook = hook("https://receiver.test/")
    lifecycle.set_role(project=lifecycle.create(kind="claims", slug="other"), user=outsider, role="admin")
    assert signed_in(reviewer).get(PAGE).status_code == 403
    assert signed_in(outsider).get(f"/projects/other/webhooks/{webhook.pk}/").status_code == 404
