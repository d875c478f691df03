from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse

from ml.segments.arrays import MIN_PHOTOS
from reviewapp.claims.demo import seed
from reviewapp.claims.io import exporting, importing, undoing
from reviewapp.claims.models import (
    ONNX,
    OURS,
    REVIEWED,
    UNUSABLE,
    Assessment,
    Claim,
    Closing,
    Dismissal,
    Layer,
    OnnxFile,
    Outcome,
)
from reviewapp.claims.services import (
    agreement,
    annotations,
    claim_state,
    class_changes,
    readings,
    routing,
    segmenters,
    working_set,
)
from reviewapp.claims.web.forms import SettingsForm
from reviewapp.erasure.subjects import Erasable, Traces, Wording, untouched
from reviewapp.projects.models import Item, Project, Scope, Split
from reviewapp.projects.workflow import Erasure, Evidence, Figure, Lag, Tab, Workflow
from reviewapp.review import predictions
from reviewapp.review.models import Decision
from reviewapp.training.models import ModelVersion

# Fewer held-out photos than this give an interval that can't be trusted either.
MIN_EVIDENCE = 5


class ErasableClaim(Erasable):
    """What goes when a claim is erased, and when one is old enough."""

    wording = Wording(
        noun="claim",
        takes="its reference, masks, decisions, notes and all that was computed from its photos",
        title="Claims",
        ages="A claim ages from its last new photo, review or closing.",
        waits="It waits for a person while it is open or escalated.",
    )
    name_field = "group__name"
    page, list_page = "claims:claim", "claims:claims"

    def rows(self, project: Project) -> QuerySet[Claim]:
        return project.claims.all()

    def items(self, project: Project, ids: Sequence[int]) -> QuerySet[Item]:
        return Item.objects.filter(group__in=ids)

    def release(self, project: Project, ids: Sequence[int], item_ids: Sequence[int], *, aged: bool) -> Traces:
        unreadable = project.claims.filter(pk__in=ids).values_list("unreadable", flat=True)
        dismissed = Dismissal.objects.filter(claim__in=ids).values_list("path", flat=True)
        return Traces(words=[*(path for paths in unreadable for path in paths), *dismissed])

    def idle(self, project: Project, since: datetime) -> QuerySet[Claim]:
        closed = Closing.objects.filter(claim=OuterRef("pk"), created_at__gte=since)
        old = project.claims.filter(created_at__lt=since)
        return old.filter(~Exists(closed), untouched(since, item__group=OuterRef("pk")))

    def undecided(self) -> Q:
        return Q(**claim_state.STATUSES["open"]) | Q(outcome=Outcome.ESCALATED)


class ClaimsErasure(Erasure):
    erasables = (ErasableClaim(),)
    name_help = ("a claim's reference",)

    def derived_files(self, project: Project, sha256: str) -> list[str]:
        return [segmenters.output_name(project, sha256)]


class Claims(Workflow):
    kind = "claims"
    title = "Claims"
    labels = (REVIEWED, UNUSABLE)
    urls = "reviewapp.claims.web.urls"
    engine = "reviewapp.claims.worker.engine.ClaimsEngine"
    home_tab = Tab("Claims", "claims:claims")
    review_tab = Tab("Review", "claims:review", needs="review")
    other_tabs = (Tab("Automation", "claims:automation"), Tab("Classes", "claims:classes", needs="manage"))
    version_page = "claims:version"
    dispute_template = "claims/dispute.html"
    settings_form = SettingsForm
    events = (routing.ROUTED,)
    # A photo is minutes of work, and people should soon be correcting a model instead of drawing.
    retrain_every = 10
    importer = importing.ClaimsImporter()
    undoer = undoing.ClaimsUndoer()
    exporter = exporting.ClaimsExporter()
    erasure = ClaimsErasure()

    def admitted(self, project: Project, items: Sequence[Item]) -> None:
        claim_state.admit(project, items)

    def decision_content(self, item: Item, decision: Decision, sent: Mapping[str, Any]) -> Any:
        current = decision.revision == item.revision
        if decision.label == REVIEWED:
            image = item.image if current else item.revisions.get(number=decision.revision).image
            before = decision.replaces.content if decision.replaces else None
            seen = Item(project=item.project, image=image)
            decision.content = annotations.edited(seen, before or {}, sent.get("masks"))
        return decision.content

    def decided(self, project: Project, item_ids: Sequence[int]) -> None:
        claim_state.follow_decisions(project, item_ids)

    def agree(self, first: Decision, second: Decision) -> bool:
        return agreement.agree(first, second, class_changes.of(first.project_id))

    def describe(self, item: Item, *, blind: bool = False) -> dict[str, Any]:
        here, prediction = [item.project.slug, item.pk], predictions.of(item)
        findings = {
            "uncertainty": prediction and prediction.uncertainty,
            "unexpected_regions": readings.unexpected_count(prediction),
        }
        return {
            "claim": item.group.name,
            "claim_url": reverse("claims:claim", args=[item.project.slug, item.group_id]),
            "processed": readings.is_read(prediction),
            **(dict.fromkeys(findings) if blind else findings),
            "editor_url": reverse("claims:masks", args=here, query={"blind": "true"} if blind else None),
            "outline_url": reverse("claims:outline", args=here),
            "prepare_url": reverse("claims:prepare", args=here),
        }

    def training_needs(self, scope: Scope) -> str:
        segmenter = scope.project.option("segmenter")
        if segmenter == ONNX and not OnnxFile.objects.filter(project=scope.project).exists():
            return "training needs the ONNX file; upload it on the Classes page."
        if segmenter != OURS:
            return ""
        usable = scope.items.filter(project=scope.project_id, split=Split.TRAINING, label=REVIEWED)
        have = max(
            usable.filter(decision__content__has_key=layer).values("image").distinct()[:MIN_PHOTOS].count()
            for layer in Layer.values
        )
        if not (short := MIN_PHOTOS - have):
            return ""
        return f"training needs {short} more reviewed photo{'s' * (short > 1)}, not counting held-out ones."

    def evidence(self, versions: Sequence[ModelVersion]) -> dict[int, Evidence]:
        stored = Assessment.objects.filter(version__in=versions).values_list("version_id", "figures")
        return {version: _evidence(figures) for version, figures in stored}

    def unchecked(self, scope: Scope, lag: Lag) -> int:
        # A scoring that has finished has read all of the working set, and other claims keep their masks.
        if not lag.pending:
            return 0
        return lag.unscored + (lag.outdated and working_set.outdated_photos(scope))

    def add_demo(self) -> None:
        seed.add()


def _evidence(figures: dict[str, Any]) -> Evidence:
    parts, damage = figures["photos"] or 0, figures["damage_photos"] or 0
    auroc = next((row["auroc"] for row in figures["auroc"] or [] if row["default"]), None)
    named = [
        ("mIoU", figures["miou"], parts),
        ("AUROC", auroc, parts),
        ("Damage IoU", figures["damage_iou"], damage),
    ]
    if shown := [(name, interval, n) for name, interval, n in named if interval and n >= MIN_EVIDENCE]:
        # Parts and damage may be known on different photos, and every figure has at least this many.
        sample = min(photos for _, _, photos in shown)
        return Evidence([Figure(name, *interval) for name, interval, _ in shown], sample)
    short = max(MIN_EVIDENCE - max(parts, damage), 1)
    return Evidence(
        missing=f"Not enough evidence yet: it needed {short} more reviewed held-out photo{'s' * (short > 1)}."
    )
