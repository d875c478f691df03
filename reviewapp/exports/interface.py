"""A workflow's part in an export."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from ml.progress import Progress
from reviewapp.base.refusals import Refused
from reviewapp.exports import batches
from reviewapp.projects.models import Item, Project
from reviewapp.projects.workflow import Workflow, all_workflows


class Exporter:
    """By default, CSV and JSON Lines with each item's label and prediction."""

    columns: Sequence[str] = ("file", "label", "prediction", "score", "uncertainty")
    # Further formats, which the command writes. Each function takes the project, a path and the source.
    file_formats: Mapping[str, Callable[[Project, Path, str, Progress], None]] = {}
    # The variants of the data that `source` chooses between, and for the command's help, how they differ.
    sources: Sequence[str] = ()
    default_source = source_help = ""

    def rows(self, items: QuerySet[Item], source: str) -> Iterator[tuple[Any, ...]]:
        """Rows of `columns` for these items."""
        return batches.rows(
            items, "label", "prediction__label", "prediction__score", "prediction__uncertainty"
        )


def exporter_of(workflow: Workflow) -> Exporter:
    return workflow.exporter or Exporter()


def with_sources() -> dict[str, Exporter]:
    """The exporters that offer a choice of source, by their workflow's kind."""
    exporters = {kind: exporter_of(workflow) for kind, workflow in all_workflows().items()}
    return {kind: exporter for kind, exporter in exporters.items() if exporter.sources}


def all_sources() -> list[str]:
    return list(dict.fromkeys(source for each in with_sources().values() for source in each.sources))


def source_for(project: Project, asked: str | None) -> str:
    """A workflow without sources ignores the one that was asked for."""
    exporter = exporter_of(project.workflow)
    if asked and exporter.sources and asked not in exporter.sources:
        raise Refused(f"A {project.kind} project has no source “{asked}”.")
    return asked or exporter.default_source
