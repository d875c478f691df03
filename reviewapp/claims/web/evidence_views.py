"""The Automation page, and each version's evidence."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from matplotlib.axes import Axes

from reviewapp.base import charts
from reviewapp.claims.models import Assessment, Layer, Reason
from reviewapp.claims.services import claim_state, classes, routing
from reviewapp.claims.web.views import claims_project
from reviewapp.claims.workflow import MIN_EVIDENCE
from reviewapp.images.api import PRIVATE_CACHE
from reviewapp.projects.models import Permission, Project
from reviewapp.training import unchecked

TOLERANCES = (0.01, 0.02, 0.05, 0.1, 0.2)


def automation(request: HttpRequest, slug: str) -> HttpResponse:
    project = claims_project(request, slug, Permission.SEE)
    tolerance = routing.tolerance(project)
    assessment = Assessment.objects.filter(version__in=project.scopes.values("active_version")).first()
    policies = routing.policies(assessment, sorted({*TOLERANCES, tolerance})) if assessment else {}
    statuses, reasons = claim_state.counts(project)
    context = {
        "project": project,
        "tolerance": 100 * tolerance,
        "policy": policies.get(tolerance),
        "policies": [(100 * t, policy, t == tolerance) for t, policy in policies.items()],
        "reasons": [(Reason(reason).label, count) for reason, count in reasons.most_common()],
        "learned_from_undone": assessment and assessment.version.undone_imports,
        "predates_a_move": assessment and routing.predates_a_move(assessment.version),
        "counts": statuses,
        "checking": unchecked.of(project),
    }
    return render(request, "claims/automation.html", context)


def _assessment(project: Project, version_id: int) -> Assessment:
    assessments = Assessment.objects.defer("training_results", "held_out_results")
    return get_object_or_404(assessments, version=version_id, version__scope__project=project)


def version(request: HttpRequest, slug: str, version_id: int) -> HttpResponse:
    project = claims_project(request, slug, Permission.SEE)
    assessment, names = _assessment(project, version_id), classes.names(project, Layer.PARTS)
    by_class = (assessment.figures.get("class_iou") or {}).items()
    context = {
        "project": project,
        "version": assessment.version,
        "figures": assessment.figures,
        "evidence": project.workflow.evidence([assessment.version])[version_id],
        "enough_parts": (assessment.figures["photos"] or 0) >= MIN_EVIDENCE,
        "class_iou": sorted(((names[int(value)], iou) for value, iou in by_class), key=lambda pair: pair[1]),
    }
    return render(request, "claims/version.html", context)


def _precision_recall(axes: Axes, rows: list[dict[str, Any]]) -> None:
    for index, row in enumerate(rows):
        name = f"{row['classifier']}, {row['features']}"
        axes.plot(
            row["recall"], row["precision"], label=name, markevery=6, linestyle="-" if index < 6 else "--"
        )
    axes.set(
        xlabel="Share of wrong segments highlighted",
        ylabel="Share of highlighted that are wrong",
        ylim=(0, 1.02),
    )
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")


def _quality(axes: Axes, bins: dict[str, list[float]]) -> None:
    for key, name in (("precision", "Precision"), ("iou", "IoU"), ("iou_adj", "Adjusted IoU")):
        axes.plot(bins["score"], bins[key], label=name)
    axes.set(xlabel="A segment's uncertainty", ylabel="Its mean quality", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend()


def _gain(axes: Axes, delta: dict[str, Any]) -> None:
    axes.hist(delta["values"], bins=25)
    axes.set(xlabel="Change in a photo's mIoU by mask correction", ylabel="Photos")


_CHARTS: dict[str, Callable[[Axes, Any], None]] = {
    "auroc": _precision_recall,
    "quality_by_score": _quality,
    "delta_miou": _gain,
}


def chart(request: HttpRequest, slug: str, version_id: int, name: str) -> HttpResponse:
    data = _assessment(claims_project(request, slug, Permission.SEE), version_id).figures.get(name)
    if name not in _CHARTS or not data:
        raise Http404
    # A version's figures never change.
    response = HttpResponse(headers=PRIVATE_CACHE)
    with charts.plot(response) as axes:
        _CHARTS[name](axes, data)
    return response
