from django import forms

from ml.segments.arrays import METHODS
from reviewapp.claims.models import ONNX, OURS, PROBABILITIES, Layer, Outcome


class SettingsForm(forms.Form):
    tolerance = forms.FloatField(
        initial=5,
        min_value=0.1,
        max_value=50,
        label="Tolerated error among automatic claims, in percent",
        help_text="Automation stays off until the 95% upper bound of that error is lower.",
    )
    segmenter = forms.ChoiceField(
        initial=OURS,
        label="Part segmenter",
        choices=[
            (OURS, "Trained here"),
            (PROBABILITIES, "Imported probabilities (.npz)"),
            (ONNX, "The ONNX file on the Classes page"),
        ],
        help_text="A change takes effect at the next training.",
    )
    unexpected = forms.ChoiceField(
        initial=METHODS[0],
        required=False,
        label="Finding the unexpected",
        choices=zip(METHODS, ["By features (more accurate)", "By redrawing it with a GAN"], strict=True),
        help_text="The GAN also shows what it imagined. A change takes effect at the next training.",
    )


class SearchForm(forms.Form):
    reference = forms.CharField(required=False, max_length=200, widget=forms.SearchInput)
    status = forms.ChoiceField(
        required=False,
        choices=[("", "All"), ("open", "Waiting for a person"), ("automatic", "Automatic"), *Outcome.choices],
    )


class CloseForm(forms.Form):
    outcome = forms.ChoiceField(choices=Outcome.choices)
    note = forms.CharField(required=False, max_length=2000)
    round = forms.IntegerField()
    etag = forms.CharField(required=False)


class UndoForm(forms.Form):
    closing = forms.IntegerField(min_value=1, max_value=2**63 - 1)


class DismissForm(forms.Form):
    file = forms.CharField(strip=False)


class NewClassForm(forms.Form):
    layer = forms.ChoiceField(choices=Layer.choices)
    name = forms.CharField(max_length=100)


class ClassForm(forms.Form):
    name = forms.CharField(max_length=100)
    retired = forms.BooleanField(required=False)
    colour = forms.RegexField(
        r"\A#[0-9a-fA-F]{6}\Z", required=False, error_messages={"invalid": "A colour is written as #rrggbb."}
    )
    etag = forms.CharField(required=False)


class MergeForm(forms.Form):
    into = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)
    etag = forms.CharField(required=False)
