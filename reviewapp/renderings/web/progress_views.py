"""The project page, its learning curves, and the sign-off report."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from reviewapp.base import charts
from reviewapp.projects.models import Permission
from reviewapp.renderings.models import Fault
from reviewapp.renderings.services import fault_reports, inbox, progress
from reviewapp.renderings.web.forms import ViewForm
from reviewapp.renderings.web.views import renderings_project
from reviewapp.review import listing

CLUSTERS_REPORTED = 24


def overview(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    drift = inbox.drift(project, listing.scopes_of(project))
    context = {"project": project, "cars": progress.by_car_model(project), "drift": drift}
    return render(request, "renderings/overview.html", context)


def curve(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    family = ViewForm(project, request.GET).chosen().get("model", "")
    curves = {view: points for view, points in progress.curves(project, family).items() if points}
    response = HttpResponse()
    with charts.plot(response, place=(0.11, 0.16, 0.6, 0.8)) as axes:
        for points in curves.values():
            labels = [count for count, _ in points]
            (line,) = axes.plot(labels, [f2.value for _, f2 in points])
            low, high = [f2.low for _, f2 in points], [f2.high for _, f2 in points]
            axes.vlines(labels, low, high, color=line.get_color(), alpha=0.3, linewidth=4)
        if curves:
            names = [view[:22] for view in curves]
            axes.legend(axes.lines, names, loc="center left", bbox_to_anchor=(1, 0.5))
        else:
            message = "No single view has enough spot checks yet"
            axes.text(0.5, 0.5, message, ha="center", transform=axes.transAxes)
        axes.set(xlabel="Labels trained on", ylabel="F2, with 95% intervals")
        axes.set_xlim(left=0)
        axes.set_ylim(top=1.01)
    return response


def sign_off(request: HttpRequest, slug: str) -> HttpResponse:
    project = renderings_project(request, slug, Permission.SEE)
    family = ViewForm(project, request.GET).chosen().get("model", "")
    cars = progress.by_car_model(project, only=family)
    if not cars:
        raise Http404
    reports = fault_reports.of(project.faults.filter(family=family))
    still_open = [report for report in reports if report.fault.state == Fault.State.OPEN or report.back]
    scopes = listing.scopes_of(project, family)
    sizes = inbox.sizes(scopes)
    context = {
        "project": project,
        "car": cars[0],
        "open": still_open,
        "fixed": [report for report in reports if report not in still_open],
        "summaries": inbox.summaries(scopes, sizes[:CLUSTERS_REPORTED]),
        "piles": len(sizes),
        "drift": inbox.drift(project, scopes),
    }
    return render(request, "renderings/sign_off.html", context)
