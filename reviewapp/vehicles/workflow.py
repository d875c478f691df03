import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.urls import reverse
from django.utils.module_loading import import_string

from reviewapp.images import files
from reviewapp.projects.models import Item, Project, Role, Scope, Split
from reviewapp.projects.workflow import Erasure, Evidence, Figure, Lag, Tab, Workflow
from reviewapp.review import ranking
from reviewapp.review.models import Decision
from reviewapp.training import versions
from reviewapp.training.models import ModelVersion
from reviewapp.vehicles.demo import seed
from reviewapp.vehicles.io import exporting, importing, undoing
from reviewapp.vehicles.models import ON_FILE, VERDICTS, Assessment, Verification
from reviewapp.vehicles.services import assessment, erasing, registry, verdict_details, verdicts
from reviewapp.vehicles.services.events import EVENTS
from reviewapp.vehicles.web.forms import SettingsForm

MIN_LABELS = 5


class VehiclesErasure(Erasure):
    erasables = (erasing.ErasableVehicle(), erasing.ErasableVerification())
    name_help = ("your id for a vehicle", "a verification's idempotency key")
    image_users = (Verification,)

    def derived_files(self, project: Project, sha256: str) -> list[str]:
        return [files.name(project, erasing.INSPECTIONS_FOLDER, sha256)]

    def forget(self, project: Project) -> None:
        erasing.scrub_histories(project)


class Vehicles(Workflow):
    kind = "vehicles"
    title = "Vehicles"
    labels = (*VERDICTS, ON_FILE)
    urls = "reviewapp.vehicles.web.urls"
    engine = "reviewapp.vehicles.worker.engine.VehiclesEngine"
    home_tab = Tab("Overview", "vehicles:overview")
    review_tab = Tab("Moderate", "vehicles:moderate", needs="review")
    other_tabs = (Tab("Verifications", "vehicles:verifications"), Tab("Vehicles", "vehicles:vehicles"))
    version_page = "vehicles:version"
    dispute_template = "vehicles/dispute.html"
    settings_form = SettingsForm
    reviewer_role = Role.MODERATOR
    events = EVENTS
    retrain_every = 500
    queues_arrivals = False
    importer = importing.VehiclesImporter()
    undoer = undoing.VehiclesUndoer()
    exporter = exporting.VehiclesExporter()
    erasure = VehiclesErasure()
    _warmed_up = False

    def admitted(self, project: Project, items: Sequence[Item]) -> None:
        if replaced := [item.pk for item in items if item.revision > 1]:
            project.verifications.filter(pk__in=replaced).delete()
            ranking.withdraw(replaced)
            # Afterwards, because a decision locks the label counts first and its vehicle second.
            transaction.on_commit(transaction.atomic(lambda: registry.follow(replaced, {})))
        for scope in {item.scope for item in items if item.revision == 1}:
            if scope.active_version_id is None:
                _start_pretrained(scope)

    def decision_content(self, item: Item, decision: Decision, sent: Mapping[str, Any]) -> Any:
        return verdict_details.content(item, decision, sent)

    def skip_content(self, sent: Mapping[str, Any]) -> Any:
        return verdict_details.choices(sent)

    def decided(self, project: Project, item_ids: Sequence[int]) -> None:
        verdicts.follow(project, item_ids)

    def describe(self, item: Item, *, blind: bool = False) -> dict[str, Any]:
        """`blind` changes nothing: the results are on the evidence page, which hides them by itself."""
        evidence = reverse("vehicles:evidence", args=[item.project.slug, item.pk])
        return {"vehicle": item.group.name, "evidence_url": evidence}

    def training_needs(self, scope: Scope) -> str:
        usable = scope.items.filter(project=scope.project_id, split=Split.TRAINING).exclude(label="")
        short = MIN_LABELS - usable[:MIN_LABELS].count()
        needs = f"training needs {short} more decided photo{'s' * (short > 1)}, not counting held-out ones."
        return needs if short else ""

    def evidence(self, versions: Sequence[ModelVersion]) -> dict[int, Evidence]:
        stored = dict(Assessment.objects.filter(version__in=versions).values_list("version_id", "figures"))
        return {version.pk: _evidence(stored.get(version.pk)) for version in versions}

    def unchecked(self, scope: Scope, lag: Lag) -> int:
        # A verification keeps its answer under later versions, and one that was sent has a job of its own.
        return scope.project.verifications.filter(imported=True, checked_at=None).count()

    def periodic(self, lanes: Collection[str]) -> None:
        verdicts.flag_abandoned()
        if "verify" not in lanes:
            return
        # Loading the networks takes many seconds, which the first driver should not have to wait.
        if not self._warmed_up and (project := Project.objects.filter(kind=self.kind).first()):
            self._warmed_up = True
            import_string("reviewapp.vehicles.worker.inspections.warm_up")(project)

    def add_demo(self) -> None:
        seed.add()


def _start_pretrained(scope: Scope) -> None:
    """The defaults are a version too: the first trained one has to beat it, and one can roll back to it."""
    version = scope.versions.create(
        number=1,
        folder=f"{scope.project.folder}/models/{uuid.uuid4().hex}",
        settings={},
        seed=0,
        thresholds={},
        label_count=0,
        metrics={},
    )
    versions.write_manifest(version, decisions=[])
    Scope.objects.filter(pk=scope.pk).update(active_version=version)


def _evidence(figures: dict[str, Any] | None) -> Evidence:
    if figures and figures["rates"]:
        tpr, fpr = figures["rates"]
        return Evidence([Figure("TPR", *tpr), Figure("FPR", *fpr)], figures["good"] + figures["bad"])
    missing = figures["missing"] if figures else assessment.shortfall(0, 0)
    return Evidence(missing=f"Not enough evidence yet: it needs {missing} held-out photos.")
