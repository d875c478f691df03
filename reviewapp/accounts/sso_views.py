"""Single sign-on: leaving for the provider, and coming back."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from reviewapp.accounts import identities, invitations, oidc, people, throttling
from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base import names
from reviewapp.base.refusals import Refused

# The provider does not tell us when it stops letting someone in, so we ask again each day.
SESSION = timedelta(hours=12)
MAX_NEXT = 2000


def _admit(request: HttpRequest) -> None:
    if not settings.OIDC_ISSUER:
        raise Http404
    if not throttling.SignOns().allow_request(request, None):  # type: ignore[arg-type]
        raise Refused("Too many sign-ons from your network. Try again in a minute.")


def _failed(request: HttpRequest, refusal: Refused, purpose: Mapping[str, Any]) -> HttpResponse:
    cause = refusal.cause if isinstance(refusal, oidc.Trouble) else str(refusal)
    # Part of it can come from the address bar.
    readable = names.printable(cause[:400])
    entries.record(
        AuditAction.FAILED_SIGN_IN, f"By single sign-on, from {people.address(request)}: {readable}", by=None
    )
    messages.error(request, str(refusal))
    if "user" in purpose:
        return redirect("account")
    return HttpResponseRedirect(reverse("sign_in", query={"next": purpose.get("next", reverse("home"))}))


@login_not_required
@require_GET
@never_cache
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: `form-action 'self'` would stop a form's redirect to the provider."""
    _admit(request)
    wanted = request.GET.get("next", "")
    ours = url_has_allowed_host_and_scheme(wanted, {request.get_host()}, request.is_secure())
    purpose = {"next": wanted if ours and len(wanted) <= MAX_NEXT else reverse("home")}
    try:
        return HttpResponseRedirect(oidc.begin(request, purpose))
    except Refused as refusal:
        return _failed(request, refusal, purpose)


def _leave_to_connect(request: HttpRequest, purpose: Mapping[str, Any]) -> HttpResponse:
    """By way of a page, since these come from forms. Whoever is still signed on there will not do."""
    try:
        address = oidc.begin(request, purpose, afresh=True)
    except Refused as refusal:
        return _failed(request, refusal, purpose)
    return render(request, "accounts/leaving.html", {"address": address})


@require_POST
@never_cache
def connect(request: HttpRequest) -> HttpResponse:
    """The password is asked for, so that a browser left open does not become a key for good."""
    _admit(request)
    user, address = people.signed_in(request), people.address(request)
    if not throttling.admit(username=user.username, address=address):
        raise Refused(throttling.TOO_MANY)
    if not user.check_password(request.POST.get("password", "")):
        return _failed(request, Refused(f"That is not the password of {user.username}."), {"user": user.pk})
    throttling.forgive(username=user.username, address=address)
    return _leave_to_connect(request, {"user": user.pk})


@login_not_required
@require_POST
@never_cache
def accept(request: HttpRequest, secret: str) -> HttpResponse:
    _admit(request)
    invitation = invitations.find(secret)
    # The first admin chooses a password, which works when the provider does not.
    if invitation is None or invitation.user is None:
        return render(request, "accounts/link_expired.html", status=404)
    return _leave_to_connect(request, {"invitation": invitation.digest, "next": reverse("home")})


@login_not_required
@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    _admit(request)
    purpose = oidc.purpose(request)
    if purpose is None:
        stale = Refused("This sign-on has been used, has expired, or began in another browser. Try again.")
        return _failed(request, stale, {})
    try:
        person = oidc.finish(request, afresh="user" in purpose or "invitation" in purpose)
        if "user" in purpose:
            return _connected(request, purpose["user"], person)
        if "invitation" in purpose:
            user = _invited(purpose["invitation"], person)
        else:
            user = identities.account_of(person)
    except Refused as refusal:
        return _failed(request, refusal, purpose)
    entries.record(AuditAction.SIGN_IN, f"By single sign-on, from {people.address(request)}", by=user)
    login(request, user)
    request.session.set_expiry(SESSION)
    return HttpResponseRedirect(purpose["next"])


def _connected(request: HttpRequest, user_id: int, person: oidc.Person) -> HttpResponse:
    if request.user.pk != user_id:
        raise Refused("You were signed out before single sign-on was connected.")
    identities.connect(user=people.signed_in(request), person=person)
    messages.success(request, f"You can now sign on as {person.known_as}.")
    return redirect("account")


def _invited(digest: str, person: oidc.Person) -> User:
    if (invitation := invitations.with_digest(digest)) is None:
        raise Refused("Your one-time link no longer works. Ask an admin for another.")
    return identities.accept(invitation=invitation, person=person)


@require_POST
def disconnect(request: HttpRequest, user_id: int) -> HttpResponse:
    admin = people.site_admin(request)
    user = get_object_or_404(User, pk=user_id)
    identities.disconnect(user=user, by=admin, etag=request.POST.get("etag"))
    messages.success(request, f"{user.username} no longer has single sign-on.")
    return redirect("person", user.pk)
