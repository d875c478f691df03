from typing import Any

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.api.protocol import validated
from reviewapp.projects import lifecycle, listing, tallies
from reviewapp.projects.access import May, item_for, project_for, projects_of
from reviewapp.projects.cards import ItemSerializer, card
from reviewapp.projects.models import Project
from reviewapp.refusals import Refused
from reviewapp.teams import blinding


class ProjectSerializer(serializers.Serializer):
    slug = serializers.SlugField(max_length=60)
    kind = serializers.CharField(max_length=20)
    name = serializers.CharField(max_length=120, default="")
    counts = serializers.SerializerMethodField(help_text="Items by label; `unlabelled` for the rest.")

    def get_counts(self, project: Project) -> dict[str, int]:
        counts = tallies.total(project)
        return {label or "unlabelled": counts[label] for label in ("", *project.workflow.labels)}


class FilterSerializer(serializers.Serializer):
    model = serializers.CharField(required=False)
    view = serializers.CharField(required=False)
    label = serializers.CharField(default="", help_text="A label, or `none`.")  # type: ignore[assignment]
    prediction = serializers.CharField(default="", help_text="A label, or `none`.")


class PageSerializer(FilterSerializer):
    order = serializers.ChoiceField(list(listing.ORDERS), default="file")
    after = serializers.CharField(default="", help_text="The `next` of the page before.")
    size = serializers.IntegerField(min_value=1, max_value=1000, default=100)


def checked_filters(project: Project, asked: dict[str, Any]) -> dict[str, Any]:
    known = [*project.workflow.labels, listing.NONE]
    for field in ("label", "prediction"):
        if asked[field] and asked[field] not in known:
            raise Refused(f"`{field}` is one of: {', '.join(known)}.")
    return asked


@extend_schema(methods=["GET"], summary="Your projects", responses=ProjectSerializer(many=True))
@extend_schema(
    methods=["POST"],
    summary="Create a project",
    request=ProjectSerializer,
    responses={201: ProjectSerializer},
)
@api_view(["GET", "POST"])
def projects(request: Request) -> Response:
    if request.method == "POST":
        admin = people.site_admin(request)
        created = lifecycle.create(by=admin, **validated(ProjectSerializer, request.data))
        return Response(ProjectSerializer(created).data, status=201)
    return Response(ProjectSerializer(projects_of(people.signed_in(request)), many=True).data)


@extend_schema(summary="A project and its counts", responses=ProjectSerializer)
@api_view(["GET"])
def project(request: Request, slug: str) -> Response:
    return Response(ProjectSerializer(project_for(request.user, slug, may=May.SEE)).data)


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
    project = project_for(request.user, slug, may=May.SEE)
    asked = checked_filters(project, validated(PageSerializer, request.query_params))
    paging = {name: asked.pop(name) for name in ("order", "after", "size")}
    found = listing.page(project, listing.filtered(project, **asked), **paging, **asked)
    return Response({"results": [card(project, item) for item in found.items], "next": found.next})


@extend_schema(summary="An item", responses=ItemSerializer)
@api_view(["GET"])
def item(request: Request, item_id: int) -> Response:
    found = item_for(request.user, item_id, may=May.SEE)
    blinding.veil([found], request.user)
    return Response(card(found.project, found))
