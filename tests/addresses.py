"""Every address that the app answers, so that a new one is tested without being listed."""

from django.urls import URLResolver, get_resolver, reverse

from reviewapp.accounts import tokens
from reviewapp.projects.workflow import all_workflows
from reviewapp.training.models import ModelVersion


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


def of(project, **overrides):
    """The core's and this workflow's paths by URL name. The project needs a member and a finished job."""
    item, member = project.items.earliest("pk"), project.members.earliest("pk")
    tokens.issue(user=member.user, name="addresses")
    version = ModelVersion.objects.filter(scope__project=project).first()
    values = {
        "slug": project.slug,
        "item_id": item.pk,
        "scope_id": item.scope_id,
        "sha256": item.image.sha256,
        "job_id": project.jobs.latest("pk").pk,
        "version_id": version.pk if version else 1,
        "fault_id": project.faults.values_list("pk", flat=True).first() or 1,
        "claim_id": project.claims.values_list("pk", flat=True).first() or 1,
        "category_id": project.categories.values_list("pk", flat=True).first() or 1,
        "vehicle_id": project.vehicles.values_list("pk", flat=True).first() or 1,
        "layer": "parts",
        "measure": "entropy",
        "member_id": member.pk,
        "user_id": member.user_id,
        "token_id": member.user.tokens.latest("pk").pk,
        "secret": "unknown",
    } | overrides
    return {
        name: reverse(name, kwargs={parameter: values.get(parameter, 1) for parameter in parameters})
        for name, parameters in _routes(get_resolver())
        if name.partition(":")[0] not in all_workflows().keys() - {project.kind}
    }
