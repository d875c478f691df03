"""A version's model, kept in memory between verifications. Importing this loads torch."""

from functools import lru_cache

from django.conf import settings

from ml.vehicles.model import Model
from reviewapp.training import versions
from reviewapp.training.models import ModelVersion

PROJECTS_AT_ONCE = 16


def model(version: ModelVersion) -> Model:
    """The version's model, kept in memory between verifications."""
    return _model(version, version.folder)


@lru_cache(maxsize=PROJECTS_AT_ONCE)
def _model(version: ModelVersion, folder: str) -> Model:
    if not version.label_count:
        return Model.pretrained(settings.WEIGHTS_DIR)
    with versions.fetched(version) as files:
        return Model.load(files, settings.WEIGHTS_DIR)
