from django import forms

from reviewapp.accounts.models import User
from reviewapp.projects.models import Project, Role
from reviewapp.projects.workflow import all_workflows


class NewProjectForm(forms.Form):
    name = forms.CharField(max_length=120)
    slug = forms.SlugField(max_length=60, help_text="A short name for addresses and commands.")
    kind = forms.ChoiceField(
        label="Workflow", choices=lambda: [(kind, flow.title) for kind, flow in all_workflows().items()]
    )


class ProjectForm(forms.ModelForm):
    etag = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Project
        fields = ["name", "retrain_every"]
        labels = {"retrain_every": "Retrain after this many new labels"}
        help_texts = {"retrain_every": "0 leaves retraining to the Retrain button."}


class MemberForm(forms.Form):
    user = forms.ModelChoiceField(User.objects.filter(is_active=True).order_by("username"), label="Person")
    role = forms.ChoiceField(choices=Role.choices)
