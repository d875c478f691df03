from collections.abc import Iterator
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from PIL import Image

from ml.progress import Progress
from reviewapp.exports import batches, heat
from reviewapp.exports.interface import Exporter
from reviewapp.projects.models import Item, Project
from reviewapp.renderings.labels import AMBIGUOUS, DEFECTIVE
from reviewapp.training.models import ModelVersion

_FIELDS = {
    "view": "scope__name",
    "label": "label",
    "prediction": "prediction__label",
    "p_defective": "prediction__score",
    "uncertainty": "prediction__uncertainty",
    "model": "scope__family",
    "configuration": "group__name",
    "revision": "revision",
    "split": "split",
    "note": "decision__note",
    "labelled_by": "decision__reviewer__username",
    "labelled_at": "decision__created_at",
    "chosen_by": "decision__source",
    "version": "prediction__version",
}


def _heat_maps(project: Project, folder: Path, source: str, progress: Progress) -> None:
    heat.write(project, folder, progress, lambda prediction: Image.open(BytesIO(prediction.heat)))


class RenderingsExporter(Exporter):
    columns = ("file", *_FIELDS, "threshold", AMBIGUOUS)
    file_formats = {"heatmaps": _heat_maps}

    def rows(self, items: QuerySet[Item], source: str) -> Iterator[tuple[Any, ...]]:
        @cache
        def described(version_id: int | None) -> tuple[int | None, float | None]:
            versions = ModelVersion.objects.values_list("number", "thresholds")
            found = version_id and versions.filter(pk=version_id).first()
            return (found[0], found[1].get(DEFECTIVE)) if found else (None, None)

        for file, view, label, *rest, version_id in batches.rows(items, *_FIELDS.values()):
            # Readers count on `label` being ok, defective or empty; an ambiguous image has no class.
            ambiguous = label == AMBIGUOUS
            yield (file, view, None if ambiguous else label or None, *rest, *described(version_id), ambiguous)
