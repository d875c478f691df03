from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.base.api import validated
from reviewapp.projects import label_counts, lifecycle
from reviewapp.projects.access import project_for, projects_of
from reviewapp.projects.models import Permission, Project


class ProjectSerializer(serializers.Serializer):
    slug = serializers.SlugField(max_length=60)
    kind = serializers.CharField(max_length=20)
    name = serializers.CharField(max_length=120, default="")
    counts = serializers.SerializerMethodField(help_text="Items by label; `unlabelled` for the rest.")

    def get_counts(self, project: Project) -> dict[str, int]:
        counts = label_counts.total(project)
        return {label or "unlabelled": counts[label] for label in ("", *project.workflow.labels)}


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
    return Response(ProjectSerializer(project_for(request.user, slug, may=Permission.SEE)).data)
