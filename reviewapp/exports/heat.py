"""Exports heat maps: a grey PNG for each image, at the image's own size."""

from collections.abc import Callable
from pathlib import Path

from PIL import Image

from ml import filenames
from ml.progress import Progress
from reviewapp.base.refusals import Refused
from reviewapp.projects.models import Project
from reviewapp.review.models import Prediction


def write(
    project: Project, folder: Path, progress: Progress, heat_of: Callable[[Prediction], Image.Image | None]
) -> None:
    scored = Prediction.objects.filter(project=project).select_related("item__image")
    total, written = scored.count(), False
    with filenames.Folder(folder) as out:
        for done, prediction in enumerate(scored.iterator(100)):
            progress("Writing heat maps", done, total)
            if heat := heat_of(prediction):
                image, target = prediction.item.image, out.path(prediction.item.path, ".png")
                full_size = heat.resize((image.width, image.height), Image.Resampling.BILINEAR)
                full_size.save(target, compress_level=1)
                written = True
    if not written:
        raise Refused("No model has made heat maps of this project yet. Train one first.")
