from typing import Any

from django import forms
from django.http import QueryDict

from reviewapp.projects.models import Project
from reviewapp.renderings.labels import AMBIGUOUS, DEFECTIVE, OK
from reviewapp.renderings.models import Fault
from reviewapp.renderings.services.grids import Ticked
from reviewapp.review import listing
from reviewapp.review.decisions import MAX_NOTE
from reviewapp.review.models import Source

DEFAULT_LEARNER = "position"
DISPUTED = "disputed"
UNFAMILIAR = "unfamiliar"
# Each confirmation may add its note to the fault's.
MAX_FAULT_NOTE = 100_000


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
    """Checkboxes whose values are "item id:revision:etag", as the revision and etag by item id."""

    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> dict[int, tuple[int, str]]:
        try:
            parts = (ticked.split(":") for ticked in value or [])
            return {int(item[:18]): (int(revision), "".join(etag)) for item, revision, *etag in parts}
        except ValueError as error:
            raise forms.ValidationError("The selection is damaged. Load the page again.") from error


class TickedForm(forms.Form):
    items = TickedField(error_messages={"required": "Tick at least one image first."})
    overrule = forms.CharField(required=False)
    filed = forms.CharField(required=False)
    note = forms.CharField(max_length=MAX_NOTE, required=False)
    # The name of the note's draft in the browser.
    draft = forms.CharField(max_length=100, required=False)

    def ticked(self) -> Ticked:
        sent = self.cleaned_data
        revisions = {item: revision for item, (revision, _) in sent["items"].items()}
        etags = {item: etag for item, (_, etag) in sent["items"].items()}
        return Ticked(revisions, etags, sent["overrule"], sent["filed"])


class RelabelForm(TickedForm):
    label = forms.CharField()
    source = forms.ChoiceField(
        required=False, choices=[(s.value, s.label) for s in (Source.FORWARDED, Source.SECOND_LOOK)]
    )

    def clean_source(self) -> Source:
        return Source(self.cleaned_data["source"] or Source.CHOSEN)


class ConfirmForm(TickedForm):
    name = forms.CharField(max_length=120, error_messages={"required": "Give the fault a name."})


class NoteField(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        """Browsers send each line break as two characters."""
        return super().to_python(value and value.replace("\r\n", "\n"))


class FaultForm(forms.Form):
    """Each field is sent with the value that the page showed, which tells what the person changed."""

    name = forms.CharField(max_length=120, show_hidden_initial=True)
    note = NoteField(
        max_length=MAX_FAULT_NOTE,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        show_hidden_initial=True,
    )
    state = forms.ChoiceField(choices=Fault.State, show_hidden_initial=True)
    etag = forms.CharField(required=False, widget=forms.HiddenInput)

    def changes(self) -> dict[str, str]:
        return {field: self.cleaned_data[field] for field in self.changed_data if field != "etag"}
