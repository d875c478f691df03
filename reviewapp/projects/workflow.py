"""What a workflow adds to the shared loop. The core knows workflows only through this interface."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from django import forms
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from django.db.models import Model

    from reviewapp.erasure.subjects import Erasable
    from reviewapp.exports.interface import Exporter
    from reviewapp.imports.interface import Importer
    from reviewapp.imports.undoer import Undoer
    from reviewapp.projects.models import Item, Project, Scope
    from reviewapp.review.models import Decision
    from reviewapp.training.models import ModelVersion
    from reviewapp.webhooks.events import Event


@dataclass(frozen=True)
class Figure:
    """A measure of quality from held-out labels, with its 95% interval."""

    name: str
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Evidence:
    """Figures, and what is missing before there can be any, or before they cover everything."""

    figures: Sequence[Figure] = ()
    sample: int = 0
    missing: str = ""


@dataclass(frozen=True)
class Lag:
    """How far a scope's predictions are behind its items and its active version."""

    # Items with no prediction, and items whose prediction is another version's.
    unscored: int
    outdated: int
    # Whether a scoring job was requested and has not finished.
    pending: bool


@dataclass(frozen=True)
class Tab:
    """A page in a project's navigation. Its URL takes the project's slug, and `needs` is a `Permission`."""

    title: str
    url_name: str
    needs: str = "see"


class Erasure:
    """What can be erased without deleting the project. By default, nothing can."""

    # Retention goes through them in this order.
    erasables: Sequence[Erasable] = ()
    # For help texts: what other systems call each erasable by, such as "an order's number".
    name_help: Sequence[str] = ()
    # Django models whose rows keep an image in use although it belongs to no item.
    image_users: Sequence[type[Model]] = ()

    def derived_files(self, project: Project, sha256: str) -> list[str]:
        """The storage names of all files that the workflow may have made from an image."""
        return []

    def forget(self, project: Project) -> None:
        """Remove what other rows quote of the erased ones. The job that follows an erasure calls this."""


class Workflow:
    """A subclass sets the first six attributes. Everything else has a default."""

    # The name in commands, in the API and in `Project.kind`.
    kind: str
    title: str
    labels: tuple[str, ...]
    # The module that has the workflow's `urlpatterns`.
    urls: str
    review_tab: Tab
    # The dotted path of the `Engine`. Only workers import it, because it may load torch.
    engine: str

    # The project's front page. Without one, a project opens on its Models page.
    home_tab: Tab | None = None
    other_tabs: tuple[Tab, ...] = ()
    # The URL name of a page about one model version.
    version_page = ""
    # Shows two opinions of an item on the Disagreements page. A workflow's own template extends this one.
    dispute_template = "teams/dispute.html"
    # The fields that the workflow adds to the Settings page. `Project.option` reads them.
    settings_form: type[forms.Form] = forms.Form
    # The `Role` that may review, besides admins.
    reviewer_role = "qa"
    # What messages call a scope's `family` and `name`. The API's fields are always `model` and `view`.
    family_noun, scope_noun = "model", "view"
    # Whether a first training is mostly the work of `Engine.first_ranking`. That then waits for it.
    ranking_shares_training = False
    # What webhooks can subscribe to, besides the events about model versions.
    events: Sequence[Event] = ()
    retrain_every = 50
    # Whether every unlabelled item is queued for review. If not, the workflow fills the queue itself.
    queues_arrivals = True

    # None stands for the plain `Importer`, `Undoer` or `Exporter`, which lie in layers above this one.
    importer: Importer | None = None
    undoer: Undoer | None = None
    exporter: Exporter | None = None
    erasure = Erasure()

    def __init__(self) -> None:
        required = ("kind", "title", "labels", "urls", "review_tab", "engine")
        if missing := [name for name in required if not hasattr(self, name)]:
            raise ImproperlyConfigured(f"The workflow {type(self).__name__} must set: {', '.join(missing)}.")

    @property
    def tabs(self) -> list[Tab]:
        return [tab for tab in (self.home_tab, self.review_tab, *self.other_tabs) if tab]

    def admitted(self, project: Project, items: Sequence[Item]) -> None:
        """Called in the transaction that adds these items, or replaces their images."""

    def decision_content(self, item: Item, decision: Decision, sent: Mapping[str, Any]) -> Any:
        """The JSON to store with a new decision, made from the request's data."""
        return None

    def skip_content(self, sent: Mapping[str, Any]) -> Any:
        """The JSON to store with a skip, for whoever gets the item next."""
        return None

    def decided(self, project: Project, item_ids: Sequence[int]) -> None:
        """Called in the transaction that labels or skips these items, or undoes that. It may refuse."""

    def agree(self, first: Decision, second: Decision) -> bool:
        """Whether two people's decisions on one image say the same."""
        return first.label == second.label

    def describe(self, item: Item, *, blind: bool = False) -> dict[str, Any]:
        """The workflow's own fields of an item in the API. With `blind`, leave the prediction out."""
        return {}

    def training_needs(self, scope: Scope) -> str:
        """What is missing before this scope can be trained, or "" when nothing is."""
        labelled = scope.items.filter(project=scope.project_id, split="training").exclude(label="")
        return "" if labelled.exists() else "training needs a label, not counting held-out ones."

    def evidence(self, versions: Sequence[ModelVersion]) -> dict[int, Evidence]:
        """What today's held-out labels say about each version, by its id."""
        return {version.pk: Evidence(missing="This workflow measures no quality.") for version in versions}

    def unchecked(self, scope: Scope, lag: Lag) -> int:
        """How many items the active version should have scored and has not. Every page asks this."""
        return lag.unscored + lag.outdated

    def periodic(self, lanes: Collection[str]) -> None:
        """Housekeeping. The worker of these lanes calls it between jobs."""

    def add_demo(self) -> None:
        """Create or complete a small synthetic project for `serve --demo`."""


@cache
def all_workflows() -> dict[str, Workflow]:
    workflows = [import_string(path)() for path in settings.WORKFLOWS]
    return {workflow.kind: workflow for workflow in workflows}
