from typing import Any

from django import forms
from django.http import QueryDict

from reviewapp.projects import listing
from reviewapp.projects.models import Project
from reviewapp.renderings.labels import AMBIGUOUS, DEFECTIVE, OK

DEFAULT_LEARNER = "position"


class SettingsForm(forms.Form):
    learner = forms.ChoiceField(
        initial=DEFAULT_LEARNER,
        choices=[
            (DEFAULT_LEARNER, "Position-aware (recommended)"),
            ("paper", "ResNet-18 from scratch, as in the paper"),
        ],
        help_text="The paper's learner needs far more labels, and minutes to hours a view without a GPU.",
    )


class ViewForm(forms.Form):
    """A choice of car model and view."""

    model = forms.ChoiceField(required=False, label="Car model")
    view = forms.ChoiceField(required=False)

    def __init__(self, project: Project, data: QueryDict) -> None:
        super().__init__(data, label_suffix="")
        scopes = list(project.scopes.values_list("family", "name"))
        for field, column in (("model", 0), ("view", 1)):
            names = sorted({scope[column] for scope in scopes} - {""})
            self.fields[field].choices = [("", "All"), *zip(names, names, strict=True)]  # type: ignore[attr-defined]
        if not any(family for family, _ in scopes):
            del self.fields["model"]


class GalleryForm(ViewForm):
    label = forms.ChoiceField(
        required=False,
        choices=[
            ("", "All"),
            (listing.NONE, "Not labelled"),
            *((c, c.title()) for c in (OK, DEFECTIVE, AMBIGUOUS)),
        ],
    )
    prediction = forms.ChoiceField(
        required=False,
        label="Model says",
        choices=[("", "All"), (OK, "Ok"), (DEFECTIVE, "Defective"), (listing.NONE, "Not scored")],
    )
    order = forms.ChoiceField(
        required=False,
        choices=[
            ("file", "By file"),
            ("-score", "Likeliest defects first"),
            ("score", "Likeliest ok first"),
            ("-uncertainty", "Least certain first"),
        ],
    )


class TickedField(forms.Field):
    """Checkboxes whose values are "item id:revision", as revisions by item id."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> dict[int, int]:
        try:
            return {int(item): int(revision) for item, revision in (v.split(":") for v in value or [])}
        except ValueError as error:
            raise forms.ValidationError("The selection is damaged. Load the page again.") from error


class RelabelForm(forms.Form):
    items = TickedField(error_messages={"required": "Tick at least one image first."})
    label = forms.CharField()
