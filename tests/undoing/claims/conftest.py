"""A claims project and its label files."""

import json

import pytest

from reviewapp.projects.models import Project
from tests.claims import painted
from tests.claims.conftest import automated, history, retrain, review, send, trainings  # noqa: F401
from tests.claims.io.exports import SQUARE


@pytest.fixture
def project(db, monkeypatch):
    painted.install(monkeypatch)
    return Project.objects.create(slug="cars", name="Cars", kind="claims", salt="tests", retrain_every=0)


def coco(drawn, names=("Wheel", "spoiler", "tow hook")):
    """`drawn` has the name of the one part on each photo."""
    images = [{"id": n, "file_name": file, "width": 40, "height": 20} for n, file in enumerate(drawn)]
    annotations = [
        {"id": n, "image_id": n, "category_id": names.index(name) + 1, "segmentation": SQUARE}
        for n, name in enumerate(drawn.values())
    ]
    categories = [{"id": n, "name": name, "supercategory": "parts"} for n, name in enumerate(names, 1)]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})
