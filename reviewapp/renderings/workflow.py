from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db.models import Count

from ml.renderings.learner import MIN_PER_CLASS
from reviewapp.images import files
from reviewapp.projects.models import Item, Project, Scope, Split
from reviewapp.projects.workflow import Evidence, Tab, Workflow
from reviewapp.renderings.demo import seed
from reviewapp.renderings.io import exporting, importing, undoing
from reviewapp.renderings.labels import AMBIGUOUS, CLASSES, DEFECTIVE, OK
from reviewapp.renderings.services import faults, inbox, metrics, superseded, wording
from reviewapp.renderings.services.events import EVENTS
from reviewapp.renderings.web.forms import SettingsForm
from reviewapp.review import predictions
from reviewapp.training.models import ModelVersion


class Renderings(Workflow):
    kind = "renderings"
    title = "Renderings"
    labels = (OK, DEFECTIVE, AMBIGUOUS)
    urls = "reviewapp.renderings.web.urls"
    engine = "reviewapp.renderings.worker.engine.RenderingsEngine"
    ranking_shares_training = True
    home_tab = Tab("Overview", "renderings:overview")
    review_tab = Tab("Label", "renderings:label", needs="review")
    other_tabs = (
        Tab("Inbox", "renderings:inbox"),
        Tab("Faults", "renderings:faults"),
        Tab("Gallery", "renderings:gallery"),
    )
    dispute_template = "renderings/dispute.html"
    settings_form = SettingsForm
    family_noun = "car model"
    events = EVENTS
    importer = importing.RenderingsImporter()
    undoer = undoing.RenderingsUndoer()
    exporter = exporting.RenderingsExporter()

    def decided(self, project: Project, item_ids: Sequence[int]) -> None:
        faults.retract(item_ids)
        inbox.mark_hand_found(item_ids)

    def describe(self, item: Item, *, blind: bool = False) -> dict[str, Any]:
        stored = predictions.of(item)
        prediction = None if blind else stored
        # A good rendering to compare with gives nothing away, and makes an audit's labels better.
        nearest_ok = stored and stored.details["nearest_ok"]
        if stored and stored.version.undone_imports and not item.project.images.filter(sha256=nearest_ok):
            nearest_ok = None
        own_url = f"/api/v1/projects/{item.project.slug}/items/{item.pk}"
        return {
            "nearest_ok_url": files.url(item.project, nearest_ok) if nearest_ok else None,
            "other_views_url": f"{own_url}/other-views/",
            "heat_url": prediction and f"{own_url}/heat/?of={prediction.version_id}.{item.revision}",
            "box": prediction and prediction.details["box"],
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

    def training_needs(self, scope: Scope) -> str:
        usable = scope.items.filter(project=scope.project_id, split=Split.TRAINING, label__in=CLASSES)
        have = Counter(dict(usable.values_list("label").annotate(Count("image", distinct=True))))
        if min(have[c] for c in CLASSES) < MIN_PER_CLASS:
            earlier = {
                (old.label, old.sha256) for old in superseded.labels(scope) if old.split == Split.TRAINING
            }
            have.update(label for label, _ in earlier)
        short = [f"{MIN_PER_CLASS - have[c]} more {c}" for c in CLASSES if have[c] < MIN_PER_CLASS]
        return f"training needs {' and '.join(short)}, not counting spot checks." if short else ""

    def evidence(self, versions: Sequence[ModelVersion]) -> dict[int, Evidence]:
        return {version: metrics.evidence([strata]) for version, strata in metrics.samples(versions).items()}

    def add_demo(self) -> None:
        seed.add()
