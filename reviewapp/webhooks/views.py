"""A project admin's Webhooks pages."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from reviewapp.accounts import people, shown_once
from reviewapp.base import paging
from reviewapp.base.refusals import Refused
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.webhooks import delivery, subscriptions
from reviewapp.webhooks.forms import WebhookForm
from reviewapp.webhooks.models import SECRET_PREFIX, Delivery, Webhook


def _webhook_for(request: HttpRequest, slug: str, webhook_id: int) -> Webhook:
    return get_object_or_404(project_for(request.user, slug, may=Permission.MANAGE).webhooks, pk=webhook_id)


@never_cache
def webhooks(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    form = WebhookForm(project, request.POST or None)
    if form.is_valid():
        try:
            added, _ = shown_once.make(
                request,
                create=lambda secret: subscriptions.add(
                    project=project, secret=secret, by=people.signed_in(request), **form.cleaned_data
                ),
                find=lambda secret: project.webhooks.filter(secret=secret).first(),
                prefix=SECRET_PREFIX,
            )
        except Refused as refusal:
            form.add_error("url", str(refusal))
        else:
            return render(request, "webhooks/secret.html", {"project": project, "webhook": added})
    rows = [(each, each.deliveries.last()) for each in project.webhooks.order_by("pk")]
    return render(request, "webhooks/webhooks.html", {"project": project, "form": form, "rows": rows})


def webhook(request: HttpRequest, slug: str, webhook_id: int) -> HttpResponse:
    found = _webhook_for(request, slug, webhook_id)
    page = paging.newest_first(request, found.deliveries.all())
    failures = found.deliveries.filter(state=Delivery.State.FAILED).exists()
    context = {
        **page,
        "project": found.project,
        "webhook": found,
        "unsent": any(not row.attempts for row in page["rows"]),
        "failures": failures,
        "days": delivery.KEPT.days,
    }
    return render(request, "webhooks/webhook.html", context)


@require_POST
def send_test(request: HttpRequest, slug: str, webhook_id: int) -> HttpResponse:
    subscriptions.send_test(webhook=_webhook_for(request, slug, webhook_id))
    return redirect("webhook", slug, webhook_id)


@require_POST
def send_again(request: HttpRequest, slug: str, webhook_id: int, delivery_id: int) -> HttpResponse:
    chosen = _webhook_for(request, slug, webhook_id).deliveries.filter(pk=delivery_id)
    if not subscriptions.send_again(deliveries=chosen):
        raise Refused("That delivery is no longer kept.")
    messages.success(request, "It is being sent again.")
    return redirect("webhook", slug, webhook_id)


@require_POST
def send_failed_again(request: HttpRequest, slug: str, webhook_id: int) -> HttpResponse:
    failed = _webhook_for(request, slug, webhook_id).deliveries.filter(state=Delivery.State.FAILED)
    messages.success(request, f"Sending {subscriptions.send_again(deliveries=failed):,} again.")
    return redirect("webhook", slug, webhook_id)


@require_POST
def remove(request: HttpRequest, slug: str, webhook_id: int) -> HttpResponse:
    # A webhook is never edited, so the only thing that a page can have missed is its removal.
    if found := project_for(request.user, slug, may=Permission.MANAGE).webhooks.filter(pk=webhook_id).first():
        subscriptions.remove(webhook=found, by=people.signed_in(request))
    messages.success(request, f"The webhook to {found} is removed." if found else "That webhook is removed.")
    return redirect("webhooks", slug)
