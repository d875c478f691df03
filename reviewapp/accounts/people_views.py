"""The site admin's People pages."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from reviewapp.accounts import invitations, people
from reviewapp.accounts.forms import AccessForm, PersonForm
from reviewapp.accounts.models import User


def _show_invitation(request: HttpRequest, person: User) -> HttpResponse:
    link = request.build_absolute_uri(invitations.invite(user=person))
    context = {"person": person, "link": link, "days": invitations.LIFETIME.days}
    return render(request, "accounts/secret.html", context)


@never_cache
def everyone(request: HttpRequest) -> HttpResponse:
    people.site_admin(request)
    form = PersonForm(request.POST or None)
    if form.is_valid():
        return _show_invitation(request, people.add(by=people.signed_in(request), **form.cleaned_data))
    listed = User.objects.order_by("-is_active", "username").prefetch_related(
        "identity", "memberships__project"
    )
    return render(request, "accounts/people.html", {"form": form, "people": listed})


def person(request: HttpRequest, user_id: int) -> HttpResponse:
    people.site_admin(request)
    user = get_object_or_404(User, pk=user_id)
    form = AccessForm(
        request.POST if request.method == "POST" else None,
        initial={"is_admin": user.is_superuser, "is_active": user.is_active},
    )
    if form.is_valid():
        people.update(user=user, by=people.signed_in(request), **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("person", user.pk)
    return render(request, "accounts/person.html", {"form": form, "person": user})


@require_POST
@never_cache
def invite(request: HttpRequest, user_id: int) -> HttpResponse:
    people.site_admin(request)
    return _show_invitation(request, get_object_or_404(User, pk=user_id))
