from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Count, QuerySet

from ml.renderings.learner import MIN_PER_CLASS
from reviewapp.imports.plan import Order, Plan, Report
from reviewapp.projects.models import Item, Project, Role, Scope, Side
from reviewapp.projects.workflow import Evidence, Tab, Workflow
from reviewapp.renderings import audits, demo, exporting, importing, wording
from reviewapp.renderings.forms import SettingsForm
from reviewapp.renderings.labels import AMBIGUOUS, CLASSES, DEFECTIVE, OK
from reviewapp.training import predictions
from reviewapp.training.models import ModelVersion


class Renderings(Workflow):
    kind = "renderings"
    title = "Renderings"
    reviewer_role = Role.QA
    labels = (OK, DEFECTIVE, AMBIGUOUS)
    tabs = (
        Tab("Overview", "renderings:overview"),
        Tab("Label", "renderings:label", needs="review"),
        Tab("Gallery", "renderings:gallery"),
    )
    urls = "reviewapp.renderings.urls"
    settings_form = SettingsForm
    import_help = "renderings/import_help.html"
    engine = "reviewapp.renderings.engine.RenderingsEngine"
    export_columns = exporting.COLUMNS
    file_exports = {}

    def plan_import(self, project: Project, order: Order, paths: Sequence[str], report: Report) -> Plan:
        return importing.plan(project, order, paths, report)

    def describe(self, item: Item, *, blind: bool = False) -> dict[str, Any]:
        prediction = None if blind else predictions.of(item)
        return {
            "model": item.scope.family,
            "view": item.scope.name,
            "configuration": item.group.name,
            "options": item.group.details,
            "prediction": prediction and prediction.label,
            "p_defective": prediction and prediction.score,
            "uncertainty": prediction and prediction.uncertainty,
            "opinion": prediction and wording.opinion(prediction),
            "version": prediction and prediction.version.number,
        }

    def export_rows(self, items: QuerySet[Item]) -> Iterator[tuple[Any, ...]]:
        return exporting.rows(items)

    def training_needs(self, scope: Scope) -> str:
        usable = scope.items.filter(project=scope.project_id, side=Side.TRAINING, label__in=CLASSES)
        have = dict(usable.values_list("label").annotate(Count("image", distinct=True)))
        short = [
            f"{MIN_PER_CLASS - have.get(c, 0)} more {c}" for c in CLASSES if have.get(c, 0) < MIN_PER_CLASS
        ]
        return f"training needs {' and '.join(short)}, not counting spot checks." if short else ""

    def evidence(self, versions: Sequence[ModelVersion]) -> dict[int, Evidence]:
        return {version: audits.evidence([strata]) for version, strata in audits.samples(versions).items()}

    def add_demo(self) -> None:
        demo.add()
