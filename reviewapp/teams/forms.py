from django import forms

from reviewapp.teams.figures import MOST_DAYS, USUAL_DAYS

PERIODS = {1: "Today", **{days: f"Last {days} days" for days in (7, USUAL_DAYS, MOST_DAYS)}}


class PeriodForm(forms.Form):
    days = forms.TypedChoiceField(choices=PERIODS, coerce=int)

    def chosen(self) -> int:
        return self.cleaned_data["days"] if self.is_valid() else USUAL_DAYS


class ShareForm(forms.Form):
    share = forms.IntegerField(min_value=0, max_value=100)
    etag = forms.CharField(required=False)


class RulingForm(forms.Form):
    opinion = forms.IntegerField()
