from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm

from reviewapp.accounts import people, throttling
from reviewapp.accounts.models import User
from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "Wrong name or password."}

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        address = people.address(self.request)  # type: ignore[arg-type]
        username = self.cleaned_data["username"]
        if not throttling.admit(username=username, address=address):
            raise forms.ValidationError(throttling.TOO_MANY, "throttled")
        try:
            cleaned = super().clean()
        except forms.ValidationError:
            # What was typed as an unknown name is often a password.
            tried = people.named(username) or "an unknown name"
            entries.record(AuditAction.FAILED_SIGN_IN, f"As {tried}, from {address}", by=None)
            raise
        throttling.forgive(username=username, address=address)
        entries.record(AuditAction.SIGN_IN, f"From {address}", by=self.get_user())
        return cleaned


class FirstAdminForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]


class PersonForm(forms.Form):
    name = forms.CharField(max_length=150)
    is_admin = forms.BooleanField(required=False, label="Admin of the whole site")


class AccessForm(forms.Form):
    is_active = forms.BooleanField(required=False, label="May sign in and use tokens")
    is_admin = forms.BooleanField(required=False, label="Admin of the whole site")
    etag = forms.CharField(required=False, widget=forms.HiddenInput)


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="What it is for")
