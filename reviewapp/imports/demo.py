"""Imports a demo project's images, which are drawn in memory."""

from collections.abc import Callable, Mapping

from ml.progress import Progress
from reviewapp.imports import importer
from reviewapp.imports.plan import Attachment, ImportOptions
from reviewapp.imports.sources import SourceFile
from reviewapp.projects.models import Project


def import_demo(
    project: Project,
    images: Mapping[str, Callable[[], bytes]],
    progress: Progress,
    *,
    labels: Attachment | None = None,
    options: Attachment | None = None,
) -> None:
    """`images` has, for each path, a function that gives the file."""
    entries = [SourceFile(path, 0, "", read) for path, read in images.items()]
    asked = ImportOptions(labels=labels, options=options)
    importer.run(project=project, entries=entries, options=asked, progress=progress)
