from django import forms
from django.http import QueryDict

from reviewapp.projects.models import Project
from reviewapp.webhooks import events
from reviewapp.webhooks.models import MAX_URL


class WebhookForm(forms.Form):
    url = forms.CharField(
        max_length=MAX_URL,
        label="Address",
        widget=forms.URLInput(attrs={"placeholder": "https://example.com/walkaround"}),
    )

    def __init__(self, project: Project, data: QueryDict | None) -> None:
        super().__init__(data)
        offered = events.offered(project)
        self.fields["events"] = forms.MultipleChoiceField(
            choices=[(event.name, event.title) for event in offered],
            initial=[event.name for event in offered],
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Tick at least one event."},
        )
