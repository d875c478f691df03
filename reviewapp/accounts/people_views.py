"""The site admin's People pages."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from reviewapp.accounts import identities, invitations, people, shown_once
from reviewapp.accounts.forms import AccessForm, PersonForm
from reviewapp.accounts.models import User


def _show_invitation(request: HttpRequest, create: Callable[[str], object]) -> HttpResponse:
    invitation, secret = shown_once.make(request, create=create, find=invitations.find)
    link = request.build_absolute_uri(reverse("welcome", args=[secret]))
    context = {"person": invitation.user, "link": link, "days": invitations.LIFETIME.days}
    return render(request, "accounts/secret.html", context)


@never_cache
def everyone(request: HttpRequest) -> HttpResponse:
    admin = people.site_admin(request)
    form = PersonForm(request.POST or None)
    if form.is_valid():

        def add_and_invite(secret: str) -> None:
            invitations.invite(user=people.add(by=admin, **form.cleaned_data), secret=secret, by=admin)

        return _show_invitation(request, add_and_invite)
    listed = User.objects.order_by("-is_active", "username").prefetch_related(
        "identity", "memberships__project"
    )
    return render(request, "accounts/people.html", {"form": form, "people": listed})


def person(request: HttpRequest, user_id: int) -> HttpResponse:
    people.site_admin(request)
    user = get_object_or_404(User, pk=user_id)
    form = AccessForm(
        request.POST if request.method == "POST" else None,
        initial={"is_admin": user.is_superuser, "is_active": user.is_active, "etag": people.etag_of(user)},
    )
    if form.is_valid():
        people.update(user=user, by=people.signed_in(request), **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("person", user.pk)
    context = {
        "form": form,
        "person": user,
        "invitation": invitations.waiting(user).last(),
        "invitation_etag": invitations.etag_of(user),
        "identity_etag": identities.etag_of(user),
    }
    return render(request, "accounts/person.html", context)


@require_POST
@never_cache
def invite(request: HttpRequest, user_id: int) -> HttpResponse:
    admin = people.site_admin(request)
    user, etag = get_object_or_404(User, pk=user_id), request.POST.get("etag")
    return _show_invitation(
        request, lambda secret: invitations.invite(user=user, secret=secret, etag=etag, by=admin)
    )
