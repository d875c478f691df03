from django import forms

from ml.vehicles.reasons import APPROVED, REJECTED, RETAKE, REVIEW
from reviewapp.vehicles.models import MAX_NAME


class SettingsForm(forms.Form):
    target_fpr = forms.FloatField(
        initial=0.1,
        min_value=0.01,
        max_value=10,
        label="Target FPR: other cars taken for the registered one, in percent",
        help_text="Retrain sets the same-car threshold for it.",
    )
    audit_share = forms.FloatField(
        initial=5,
        min_value=0.1,
        max_value=100,
        label="Automatic approvals and retakes that a person audits, in percent",
    )
    shadow = forms.BooleanField(
        initial=False, required=False, label="Shadow mode: a person decides every verification"
    )
    strict_plates = forms.BooleanField(
        initial=False, required=False, label="Strict plates: O differs from 0, and I from 1"
    )


class SearchForm(forms.Form):
    search = forms.CharField(
        required=False, max_length=MAX_NAME, widget=forms.SearchInput, label="Vehicle, driver or plate"
    )
    verdict = forms.ChoiceField(
        required=False,
        choices=[
            ("", "All"),
            (REVIEW, "Waiting for a person"),
            (APPROVED, "Approved"),
            (RETAKE, "Retake"),
            (REJECTED, "Rejected"),
        ],
    )
