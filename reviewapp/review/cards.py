"""An item as the API and the review screens see it."""

from typing import Any

from rest_framework import serializers

from reviewapp.images import files
from reviewapp.projects.models import Item, Project
from reviewapp.review import decisions


def card(project: Project, item: Item, *, blind: bool = False) -> dict[str, Any]:
    item.project = project
    return {
        "id": item.pk,
        "file": item.path,
        "revision": item.revision,
        "etag": decisions.etag_of(item.decision_id),
        "image_url": files.url(project, item.image.sha256),
        "width": item.image.width,
        "height": item.image.height,
        "label": item.label or None,
        "note": item.decision.note if item.decision else "",
        **project.workflow.describe(item, blind=blind),
    }


class ItemSerializer(serializers.Serializer):
    """The fields that all items have. Each workflow adds its own, such as `view` and `prediction`."""

    id = serializers.IntegerField()
    file = serializers.CharField()
    revision = serializers.IntegerField()
    etag = serializers.CharField(help_text="Changes with the label. Send it with a decision.")
    image_url = serializers.CharField()
    width = serializers.IntegerField()
    height = serializers.IntegerField()
    label = serializers.CharField(allow_null=True)  # type: ignore[assignment]
    note = serializers.CharField()
