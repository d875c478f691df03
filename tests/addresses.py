"""Every address that the app answers, so that a new one is tested without being listed."""

from django.urls import URLResolver, get_resolver, reverse

from reviewapp.accounts import tokens
from reviewapp.projects.workflow import all_workflows
from reviewapp.training.models import ModelVersion
from reviewapp.webhooks.models import Delivery


def _routes(resolver, prefix="", inherited=()):
    for entry in resolver.url_patterns:
        parameters = (*inherited, *entry.pattern.regex.groupindex)
        if isinstance(entry, URLResolver):
            yield from _routes(
                entry, f"{prefix}{entry.namespace}:" if entry.namespace else prefix, parameters
            )
        else:
            yield f"{prefix}{entry.name}", parameters


def confirm_a_fault(project, api_client):
    item = project.items.filter(label="", prediction__label="defective").earliest("pk")
    fault = {"name": "Red paint", "items": [{"id": item.pk, "revision": item.revision}]}
    assert api_client.post(f"/api/v1/projects/{project.slug}/faults/", fault).status_code == 201


def names():
    return {name for name, _ in _routes(get_resolver())}


def path(name, known):
    return reverse(name, kwargs={each: known[each] for each in dict(_routes(get_resolver()))[name]})


def _first(rows, field="pk"):
    return rows.order_by("pk").values_list(field, flat=True).first() or 1


def values(project, **overrides):
    """For each parameter of an address, something of this project's. It needs a member and a job."""
    verified = project.verifications.values("item")
    item = project.items.filter(pk__in=verified).first() or project.items.earliest("pk")
    member = project.members.earliest("pk")
    tokens.issue(user=member.user, name="addresses")
    return {
        "slug": project.slug,
        "item_id": item.pk,
        "scope_id": item.scope_id,
        "sha256": item.image.sha256,
        "job_id": project.jobs.earliest("pk").pk,
        "version_id": _first(ModelVersion.objects.filter(scope__project=project)),
        "import_id": _first(project.imports),
        "fault_id": _first(project.faults),
        "claim_id": _first(project.claims),
        "category_id": _first(project.categories),
        "vehicle_id": _first(project.vehicles),
        "watch_id": _first(project.watches),
        "webhook_id": _first(project.webhooks),
        "delivery_id": _first(Delivery.objects.filter(webhook__project=project)),
        "noun": "claim" if project.kind == "claims" else "vehicle",
        "subject_id": _first(project.claims if project.kind == "claims" else project.vehicles),
        "layer": "parts",
        "measure": "entropy",
        "name": "delta_miou",
        "member_id": member.pk,
        "user_id": member.user_id,
        "token_id": member.user.tokens.latest("pk").pk,
        "secret": "unknown",
    } | overrides


def of(project, *, blank=False, **overrides):
    """The core's and this workflow's paths by URL name. With `blank`, their ids are of nothing."""
    known = values(project, **overrides)
    special = {"retention_preview": {"job_id": _first(project.jobs.filter(arguments__has_key="days"))}}
    if blank:
        known, special = (
            known | {name: 0 for name in known if name.endswith("_id")} | {"sha256": "0" * 64},
            {},
        )
    return {
        name: reverse(name, kwargs={each: known[each] for each in parameters} | special.get(name, {}))
        for name, parameters in _routes(get_resolver())
        if name.partition(":")[0] not in all_workflows().keys() - {project.kind}
    }
