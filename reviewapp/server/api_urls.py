"""The core's routes under /api/v1/."""

from django.urls import include, path, re_path

from reviewapp.exports import api as exports
from reviewapp.images import api as images
from reviewapp.imports import api as imports
from reviewapp.jobs import api
from reviewapp.projects import api as projects
from reviewapp.review import api as review
from reviewapp.review import items_api
from reviewapp.training import api as training

app_name = "api"

_project = [
    path("", projects.project, name="project"),
    path("items/", items_api.items, name="items"),
    re_path(r"^images/(?P<sha256>[0-9a-f]{64})/$", images.image, name="image"),
    path("imports/", imports.imports, name="imports"),
    path("next/", review.next_item, name="next"),
    path("queue/", review.take, name="queue"),
    path("train/", training.train, name="train"),
    path("jobs/<int:job_id>/", api.job, name="job"),
    path("jobs/<int:job_id>/cancel/", api.cancel, name="cancel"),
    path("versions/", training.model_versions, name="versions"),
    path("versions/<int:version_id>/", training.delete_version, name="version"),
    path("versions/<int:version_id>/activate/", training.activate, name="activate"),
    path("unchecked/", training.unchecked_images, name="unchecked"),
    path("export/", exports.export, name="export"),
]

urlpatterns = [
    path("projects/", projects.projects, name="projects"),
    path("projects/<slug:slug>/", include(_project)),
    path("items/<int:item_id>/", items_api.item, name="item"),
    path("items/<int:item_id>/decisions/", review.item_decisions, name="decisions"),
    path("items/<int:item_id>/undo/", review.undo, name="undo"),
]
