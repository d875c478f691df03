from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.base.api import validated
from reviewapp.jobs.api import JobSerializer
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.review import schedule
from reviewapp.training import pruning, unchecked, versions
from reviewapp.training.models import ModelVersion

ETAG = "Send it back to be refused with 409 if another version has been activated or pinned since."


class VersionSerializer(serializers.ModelSerializer):
    model = serializers.CharField(source="scope.family")
    view = serializers.CharField(source="scope.name")
    active = serializers.SerializerMethodField()
    metrics = serializers.SerializerMethodField(help_text="From today's held-out labels.")
    pinned = serializers.SerializerMethodField()
    undone_imports = serializers.ListField(
        child=serializers.IntegerField(), help_text="The ids of undone imports that it has learned from."
    )
    started_from = serializers.IntegerField(
        allow_null=True, help_text="The number of the version that its training went on from, if any."
    )
    etag = serializers.SerializerMethodField(help_text=ETAG)

    class Meta:
        model = ModelVersion
        fields = [
            *("id", "model", "view", "number", "active", "pinned", "held_back", "label_count"),
            *("settings", "seed", "started_from", "thresholds", "metrics", "undone_imports"),
            *("created_at", "etag"),
        ]

    def get_active(self, version: ModelVersion) -> bool:
        return version.scope.active_version_id == version.pk

    def get_pinned(self, version: ModelVersion) -> bool:
        return version.scope.pinned and self.get_active(version)

    def get_etag(self, version: ModelVersion) -> str:
        return versions.etag(version.scope)

    def get_metrics(self, version: ModelVersion) -> dict[str, Any]:
        return asdict(self.context["evidence"][version.pk])


class VersionEtagSerializer(serializers.Serializer):
    etag = serializers.CharField(max_length=64, default=None, help_text="As the list of versions gave it.")


class VersionPageSerializer(serializers.Serializer):
    size = serializers.IntegerField(min_value=1, max_value=10**9, default=None, help_text="All by default.")
    before = serializers.IntegerField(
        min_value=1, max_value=2**63 - 1, required=False, help_text="The last id of the page before."
    )


class UncheckedSerializer(serializers.Serializer):
    count = serializers.IntegerField(help_text="Images that the active version should have checked.")
    set_aside = serializers.IntegerField(help_text="Those of them that crashed a worker, and stay unchecked.")
    up_to_date = serializers.BooleanField(help_text="Whether the figures cover all that they should.")
    under_way = serializers.BooleanField(help_text="Whether jobs are at all that can be checked.")


@extend_schema(
    methods=["GET"],
    summary="What the model has not checked yet",
    tags=["models"],
    responses=UncheckedSerializer,
)
@extend_schema(
    methods=["POST"],
    summary="Check what the model has not checked yet",
    tags=["models"],
    request=None,
    responses={202: JobSerializer(many=True)},
)
@api_view(["GET", "POST"])
def unchecked_images(request: Request, slug: str) -> Response:
    if request.method == "POST":
        started = unchecked.check(project=project_for(request.user, slug, may=Permission.SUBMIT))
        return Response(JobSerializer(started, many=True).data, 202)
    project = project_for(request.user, slug, may=Permission.SEE)
    return Response(UncheckedSerializer(unchecked.of(project)).data)


@extend_schema(summary="Retrain", tags=["models"], request=None, responses={202: JobSerializer})
@api_view(["POST"])
def train(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    job = schedule.retrain(project=project, user=people.signed_in(request))
    return Response(JobSerializer(job).data, 202)


@extend_schema(
    summary="Model versions, newest first",
    tags=["models"],
    parameters=[VersionPageSerializer],
    responses=VersionSerializer(many=True),
)
@api_view(["GET"])
def model_versions(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=Permission.SEE)
    asked = validated(VersionPageSerializer, request.query_params)
    older = {"pk__lt": asked["before"]} if "before" in asked else {}
    listed = ModelVersion.objects.kept().filter(scope__project=project, **older).select_related("scope")
    found = list(listed.order_by("-pk")[: asked["size"]])
    context = {"evidence": project.workflow.evidence(found)}
    return Response(VersionSerializer(found, many=True, context=context).data)


@extend_schema(
    summary="Make this version the active one",
    tags=["models"],
    request=VersionEtagSerializer,
    responses={204: None},
)
@api_view(["POST"])
def activate(request: Request, slug: str, version_id: int) -> Response:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    version = get_object_or_404(ModelVersion, pk=version_id, scope__project=project)
    etag = validated(VersionEtagSerializer, request.data)["etag"]
    versions.activate(version=version, by=people.signed_in(request), etag=etag)
    return Response(status=204)


@extend_schema(
    summary="Delete a version that is not active, with its files",
    tags=["models"],
    parameters=[VersionEtagSerializer],
    responses={204: None},
)
@api_view(["DELETE"])
def delete_version(request: Request, slug: str, version_id: int) -> Response:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    version = get_object_or_404(ModelVersion, pk=version_id, scope__project=project)
    etag = validated(VersionEtagSerializer, request.query_params)["etag"]
    pruning.delete(version=version, by=people.signed_in(request), etag=etag)
    return Response(status=204)
