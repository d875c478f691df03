"""Signing in, and a person's own account."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from reviewapp.accounts import invitations, people, shown_once, tokens
from reviewapp.accounts.forms import FirstAdminForm, SignInForm, TokenForm
from reviewapp.accounts.models import Token, User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base.refusals import back, cleaned


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    authentication_form = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(admin_exists=invitations.admin_exists(), **kwargs)

    def form_invalid(self, form: Any) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, "throttled"):
            response.status_code = 429
        return response


@login_not_required
@never_cache
def welcome(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = invitations.find(secret)
    if invitation is None:
        return render(request, "accounts/link_expired.html", status=404)
    data = request.POST or None
    form = SetPasswordForm(invitation.user, data) if invitation.user else FirstAdminForm(data)
    if not form.is_valid():
        context = {"form": form, "invited": invitation.user, "secret": secret}
        return render(request, "accounts/welcome.html", context)
    user = form.save(commit=False)
    people.choose_password(invitation=invitation, user=user)
    entries.record(AuditAction.SIGN_IN, f"By a one-time link, from {people.address(request)}", by=user)
    login(request, user)
    return redirect("home")


def account(request: HttpRequest) -> HttpResponse:
    user = people.signed_in(request)
    form = PasswordChangeForm(user, request.POST or None)
    if form.is_valid():
        people.change_password(user=form.save(commit=False), by=user)
        update_session_auth_hash(request, user)
        messages.success(request, "Your password is changed, and your other browsers are signed out.")
        return redirect("account")
    return render(request, "accounts/account.html", {"form": form, "person": user})


def _self_or_managed(request: HttpRequest, user_id: int) -> User:
    if people.signed_in(request).pk != user_id:
        people.site_admin(request)
    return get_object_or_404(User, pk=user_id)


@require_POST
@never_cache
def add_token(request: HttpRequest, user_id: int) -> HttpResponse:
    person = _self_or_managed(request, user_id)
    name, by = cleaned(TokenForm(request.POST))["name"], people.signed_in(request)
    _, secret = shown_once.make(
        request,
        create=lambda secret: tokens.issue(user=person, name=name, secret=secret, by=by),
        find=tokens.find,
        prefix=tokens.PREFIX,
    )
    return render(request, "accounts/secret.html", {"person": person, "token": secret, "link": ""})


@require_POST
def revoke_token(request: HttpRequest, user_id: int, token_id: int) -> HttpResponse:
    person, token = _self_or_managed(request, user_id), Token.objects.filter(pk=token_id).first()
    if token is None:
        messages.success(request, "That token is revoked.")
    elif token.user == person:
        tokens.revoke(token=token, by=people.signed_in(request))
        messages.success(request, f"The token “{token.name}” no longer works.")
    else:
        raise Http404
    return back(request)
