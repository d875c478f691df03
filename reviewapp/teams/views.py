"""The Team page, and the disagreements that wait for an admin."""

from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from matplotlib.ticker import MaxNLocator

from reviewapp.accounts import people
from reviewapp.base import charts, etags
from reviewapp.base.refusals import back, cleaned
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.review import second_reviews
from reviewapp.review.models import SecondReviewState
from reviewapp.teams import figures, settling
from reviewapp.teams.forms import PERIODS, PeriodForm, RulingForm, ShareForm

PAGE = 10
# As many lines as a chart has colours.
MOST_LINES = 6


def team(request: HttpRequest, slug: str) -> HttpResponse:
    project, days = project_for(request.user, slug, may=Permission.REVIEW), PeriodForm(request.GET).chosen()
    report = figures.report(project=project, viewer=people.signed_in(request), days=days)
    context = {
        "project": project,
        "report": report,
        "etag": etags.of(report.share),
        "days": days,
        "periods": PERIODS,
        "most_counted": figures.MOST_COUNTED,
    }
    return render(request, "teams/team.html", context)


def chart(request: HttpRequest, slug: str) -> HttpResponse:
    project, days = project_for(request.user, slug, may=Permission.REVIEW), PeriodForm(request.GET).chosen()
    lines = figures.by_day(project=project, viewer=people.signed_in(request), days=days)
    if name := request.GET.get("person"):
        lines = {name: lines.get(name, [0] * days)}
    busiest = sorted(lines, key=lambda name: (bool(name), -sum(lines[name])))[:MOST_LINES]
    since, response = figures.first_day(days), HttpResponse()
    with charts.plot(response, (12, 3), place=(0.07, 0.1, 0.72, 0.86)) as axes:
        for name in busiest:
            axes.plot(lines[name], clip_on=False, markevery=slice(None, None, -max(days // 30, 1)))
        names = [name[:22] or "Whole team" for name in busiest]
        axes.legend(axes.lines, names, loc="center left", bbox_to_anchor=(1, 0.5))
        ticks = range(days - 1, -1, -max(days // 6, 1))
        axes.set_xticks(ticks, [f"{since + timedelta(days=tick):%b %d}" for tick in ticks])
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_ylabel("Decisions")
        axes.set_ylim(bottom=0)
    return response


@require_POST
def set_share(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    sent = cleaned(ShareForm(request.POST))
    second_reviews.set_share(project=project, by=people.signed_in(request), **sent)
    messages.success(request, "Saved.")
    return back(request)


def disagreements(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    last = request.GET.get("settled", "")
    settled = project.second_reviews.filter(
        state=SecondReviewState.SETTLED, item=int(last[:18]) if last.isdecimal() else 0
    )
    context = {
        "project": project,
        "disputes": settling.disputes(project)[:PAGE],
        "count": figures.disputed(project),
        "most_counted": figures.MOST_COUNTED,
        "settled": settled.select_related("item").first(),
    }
    return render(request, "teams/disagreements.html", context)


@require_POST
def settle(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    item = get_object_or_404(project.items, pk=item_id)
    sent = cleaned(RulingForm(request.POST))
    settling.settle(item=item, admin=people.signed_in(request), **sent)
    return redirect(f"{reverse('disagreements', args=[slug])}?settled={item.pk}")


@require_POST
def unsettle(request: HttpRequest, slug: str, item_id: int) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    item = get_object_or_404(project.items, pk=item_id)
    settling.unsettle(item=item, admin=people.signed_in(request))
    return redirect("disagreements", slug)
