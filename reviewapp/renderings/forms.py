from typing import Any

from django import forms
from django.http import QueryDict

from reviewapp.projects import listing
from reviewapp.projects.models import Project
from reviewapp.renderings.labels import AMBIGUOUS, DEFECTIVE, OK
from reviewapp.renderings.models import Fault
from reviewapp.review.models import Source

DEFAULT_LEARNER = "position"
DISPUTED = "disputed"
UNFAMILIAR = "unfamiliar"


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
        super().__init__(data)
        scopes = list(project.scopes.values_list("family", "name"))
        for field, column in (("model", 0), ("view", 1)):
            names = sorted({scope[column] for scope in scopes} - {""})
            self.fields[field].choices = [("", "All"), *zip(names, names, strict=True)]  # type: ignore[attr-defined]
        if not any(family for family, _ in scopes):
            del self.fields["model"]

    def chosen(self) -> dict[str, str]:
        """The valid choices. An old link to a view that is gone shows all of them."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}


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
    only = forms.ChoiceField(
        required=False,
        label="Show",
        choices=[("", "All"), (DISPUTED, "Disputed labels"), (UNFAMILIAR, "Unlike the rest")],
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
            pairs = (ticked.split(":") for ticked in value or [])
            return {int(item[:18]): int(revision) for item, revision in pairs}
        except ValueError as error:
            raise forms.ValidationError("The selection is damaged. Load the page again.") from error


class TickedForm(forms.Form):
    items = TickedField(error_messages={"required": "Tick at least one image first."})


class RelabelForm(TickedForm):
    label = forms.CharField()
    source = forms.ChoiceField(
        required=False, choices=[(s.value, s.label) for s in (Source.FORWARDED, Source.SECOND_LOOK)]
    )

    def clean_source(self) -> Source:
        return Source(self.cleaned_data["source"] or Source.CHOSEN)


class ConfirmForm(TickedForm):
    name = forms.CharField(max_length=120, error_messages={"required": "Give the fault a name."})
    note = forms.CharField(max_length=2000, required=False)


class FaultForm(forms.ModelForm):
    class Meta:
        model = Fault
        fields = ["name", "note", "state"]
        widgets = {"note": forms.Textarea({"rows": 3})}
