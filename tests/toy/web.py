"""The review page: it leases an item, shows it, and records the button that was pressed."""

from django import forms
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from reviewapp.base.refusals import cleaned
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.review import decisions, queue


class DecisionForm(forms.Form):
    item = forms.IntegerField()
    label = forms.CharField()


def review(request, slug):
    project = project_for(request.user, slug, may=Permission.REVIEW)
    if request.method == "POST":
        sent = cleaned(DecisionForm(request.POST))
        item = get_object_or_404(project.items, pk=sent["item"])
        decisions.record(item=item, reviewer=request.user, label=sent["label"])
        return redirect("toy_review", slug)
    leases = queue.take(project=project, reviewer=request.user)
    item = project.items.filter(pk__in=[lease.item_id for lease in leases]).first()
    return render(request, "toy/review.html", {"project": project, "item": item})


urlpatterns = [path("projects/<slug:slug>/sort/", review, name="toy_review")]
