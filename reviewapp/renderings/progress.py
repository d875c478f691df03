"""Where a project stands: each car model's views, with their labels and quality."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from reviewapp.projects import tallies
from reviewapp.projects.models import Project, Scope
from reviewapp.projects.workflow import Evidence
from reviewapp.renderings import audits


@dataclass(frozen=True)
class ViewProgress:
    scope: Scope
    counts: Counter[str]
    evidence: Evidence

    @property
    def images(self) -> int:
        return self.counts.total()

    @property
    def labelled(self) -> int:
        return self.images - self.counts[""]


def by_car_model(project: Project) -> dict[str, list[ViewProgress]]:
    scopes, counts = list(project.scopes.select_related("active_version")), tallies.by_scope(project)
    samples = audits.samples([scope.active_version for scope in scopes if scope.active_version])

    def view(scope: Scope) -> ViewProgress:
        if scope.active_version_id:
            return ViewProgress(scope, counts[scope.pk], audits.evidence([samples[scope.active_version_id]]))
        needs = project.workflow.training_needs(scope) or "there are enough labels to train one."
        return ViewProgress(scope, counts[scope.pk], Evidence(missing=f"No model yet: {needs}"))

    return {family: list(map(view, views)) for family, views in groupby(scopes, lambda scope: scope.family)}
