"""Items with their labels and predictions, for other systems."""

from typing import Any

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.base.api import validated
from reviewapp.base.refusals import Refused
from reviewapp.projects.access import item_for, project_for
from reviewapp.projects.models import Permission, Project
from reviewapp.review import blinding, listing
from reviewapp.review.cards import ItemSerializer, card


class FilterSerializer(serializers.Serializer):
    model = serializers.CharField(required=False)
    view = serializers.CharField(required=False)
    label = serializers.CharField(default="", help_text="A label, or `none`.")  # type: ignore[assignment]
    prediction = serializers.CharField(default="", help_text="A label, or `none`.")


class PageSerializer(FilterSerializer):
    order = serializers.ChoiceField(list(listing.ORDERS), default="file")
    after = serializers.CharField(default="", help_text="The `next` of the page before.")
    size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


def checked_filters(project: Project, asked: dict[str, Any]) -> listing.Filters:
    known = [*project.workflow.labels, listing.NONE]
    for field in ("label", "prediction"):
        if asked[field] and asked[field] not in known:
            raise Refused(f"`{field}` is one of: {', '.join(known)}.")
    return listing.Filters.from_request(asked)


@extend_schema(
    summary="A page of items",
    tags=["items"],
    parameters=[PageSerializer],
    responses=inline_serializer(
        "ItemPage", {"results": ItemSerializer(many=True), "next": serializers.CharField(allow_null=True)}
    ),
)
@api_view(["GET"])
def items(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=Permission.SEE)
    asked = validated(PageSerializer, request.query_params)
    filters = checked_filters(project, asked)
    paging = {name: asked[name] for name in ("order", "after", "size")}
    found = listing.page(project, listing.filtered(project, filters), filters, **paging)
    return Response({"results": [card(project, item) for item in found.items], "next": found.next})


@extend_schema(summary="An item", responses=ItemSerializer)
@api_view(["GET"])
def item(request: Request, item_id: int) -> Response:
    found = item_for(request.user, item_id, may=Permission.SEE)
    blinding.hide_labels([found], request.user)
    return Response(card(found.project, found))
