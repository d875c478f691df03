"""What a workflow adds to the shared loop. The core knows workflows only through this interface."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from django import forms
    from django.db.models import Model, QuerySet

    from ml.progress import Progress
    from reviewapp.erasure.subjects import Erasable
    from reviewapp.imports.plan import ImportOptions, Plan, Report
    from reviewapp.imports.sources import SourceFile
    from reviewapp.projects.models import Item, Project, Scope
    from reviewapp.review.models import Decision
    from reviewapp.training.models import ModelVersion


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
    # A scoring was asked for, and has not got to its end.
    pending: bool


@dataclass(frozen=True)
class Tab:
    title: str
    url_name: str
    needs: str = "see"


class Workflow(ABC):
    kind: str
    title: str
    reviewer_role: str
    labels: tuple[str, ...]
    # The workflow's pages. The first is the project's front page, the second its review screen.
    tabs: tuple[Tab, ...]
    # Module with the workflow's `urlpatterns`.
    urls: str
    settings_form: type[forms.Form]
    # Template that explains the workflow's folders and files on the Import page.
    import_help: str
    options_title: str
    example_pattern: str
    # Dotted path of the `Engine`. Only workers import it, because it loads torch.
    engine: str
    export_columns: tuple[str, ...]
    # Export formats beyond CSV and JSON Lines, each written to a path by the command.
    # They are given the project, the path, the source (raw, corrected or reviewed) and a callback.
    file_exports: Mapping[str, Callable[[Project, Path, str, Progress], None]]
    # URL name of a page about one model version, if there is one.
    version_page = ""
    retrain_every = 50
    # Whether people are offered every item that has no label. If not, the workflow fills the queue itself.
    queues_arrivals = True
    # What can be erased without deleting the project. Retention takes the kinds in this order.
    erasables: Sequence[Erasable] = ()
    # Models whose rows keep an image in use, although it is no item's.
    image_users: Sequence[type[Model]] = ()

    @abstractmethod
    def plan_import(
        self, project: Project, order: ImportOptions, entries: Sequence[SourceFile], report: Report
    ) -> Plan:
        """Say where each file belongs, and read the labels and options that came with them."""

    def admitted(self, project: Project, items: Sequence[Item]) -> None:  # noqa: B027
        """Called in the transaction that adds these items, or replaces their images."""

    def decision_content(self, item: Item, decision: Decision, sent: Mapping[str, Any]) -> Any:
        """What to keep with a decision that is about to be stored, from all that was sent with it."""
        return None

    def skip_content(self, sent: Mapping[str, Any]) -> Any:
        """What to keep with a skip, for whoever gets the item next."""
        return None

    def decided(self, project: Project, item_ids: Sequence[int]) -> None:  # noqa: B027
        """Called in the transaction that labels these items, skips them or takes that back. It may refuse."""

    def agree(self, first: Decision, second: Decision) -> bool:
        """Whether two people's decisions on one image say the same."""
        return first.label == second.label

    @abstractmethod
    def describe(self, item: Item, *, blind: bool = False) -> dict[str, Any]:
        """The workflow's own fields of an item in the API; `blind` leaves the model's opinion out."""

    @abstractmethod
    def export_rows(self, items: QuerySet[Item], source: str) -> Iterator[tuple[Any, ...]]:
        """Rows of `export_columns` for these items."""

    @abstractmethod
    def training_needs(self, scope: Scope) -> str:
        """What is missing before this scope can be trained, or "" when nothing is."""

    @abstractmethod
    def evidence(self, versions: Sequence[ModelVersion]) -> dict[int, Evidence]:
        """What today's held-out labels say about each version, by its id."""

    def unchecked(self, scope: Scope, lag: Lag) -> int:
        """How many items the active version should have scored and has not. Every page asks this."""
        return lag.unscored + lag.outdated

    def derived_files(self, project: Project, sha256: str) -> list[str]:
        """Names in storage of all that the workflow may have made from an image."""
        return []

    def forget_erased(self, project: Project) -> None:  # noqa: B027
        """Called by the job that follows an erasure, to remove what other rows quote of the erased."""

    def periodic(self, lanes: Collection[str]) -> None:  # noqa: B027
        """The worker of these lanes calls this between jobs, for upkeep that nobody asks for."""

    @abstractmethod
    def add_demo(self) -> None:
        """Create or complete this workflow's small synthetic project."""


@cache
def all_workflows() -> dict[str, Workflow]:
    workflows = [import_string(path)() for path in settings.WORKFLOWS]
    return {workflow.kind: workflow for workflow in workflows}
