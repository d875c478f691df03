"""Listing past imports and undoing them through the API."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.base.api import validated
from reviewapp.imports.models import Import
from reviewapp.jobs.api import JobSerializer
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.undoing import forecast, records, undo


class PastImportSerializer(serializers.ModelSerializer):
    by = serializers.CharField(allow_null=True, help_text="Null for the command and for a watched folder.")
    undone_by = serializers.CharField(allow_null=True)
    state = serializers.CharField(help_text="`running`, `unfinished`, `done`, `undoing` or `undone`.")

    class Meta:
        model = Import
        fields = [
            *("id", "created_at", "by", "via", "sources", "job", "state", "summary"),
            *("undoable", "undo_job", "undone_by", "undone_at"),
        ]


class ReportedImportSerializer(PastImportSerializer):
    class Meta(PastImportSerializer.Meta):
        fields = [*PastImportSerializer.Meta.fields, "report"]


class PastImportsPageSerializer(serializers.Serializer):
    size = serializers.IntegerField(min_value=1, max_value=500, default=50)
    before = serializers.IntegerField(
        min_value=1, max_value=2**63 - 1, required=False, help_text="The last id of the page before."
    )
    job = serializers.IntegerField(
        min_value=1, max_value=2**63 - 1, required=False, help_text="Only the import that this job made."
    )


class KeptSerializer(serializers.Serializer):
    what = serializers.CharField(help_text="What stays, and why.")
    count = serializers.IntegerField(help_text="Of files.")
    files = serializers.ListField(child=serializers.CharField(), help_text="The first few.")


class ForecastSerializer(serializers.Serializer):
    counts = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="Images `removed`, earlier images `restored`, `labels` and groups' `options` taken back.",
    )
    takes_back = serializers.ListField(child=serializers.CharField())
    keeps = KeptSerializer(many=True)
    versions = serializers.SerializerMethodField(help_text="The ids of the model versions that it will mark.")
    etag = serializers.CharField(help_text="Send it back to be refused with 409 if this has changed.")

    def get_versions(self, expected: forecast.Forecast) -> list[int]:
        return [version.pk for version in expected.versions]


class UndoImportSerializer(serializers.Serializer):
    etag = serializers.CharField(max_length=64, default=None, help_text="As the GET gave it.")


@extend_schema(
    summary="Past imports, newest first",
    tags=["imports"],
    parameters=[PastImportsPageSerializer],
    responses=PastImportSerializer(many=True),
)
@api_view(["GET"])
def past_imports(request: Request, slug: str) -> Response:
    found = records.listed(project_for(request.user, slug, may=Permission.SUBMIT))
    asked = validated(PastImportsPageSerializer, request.query_params)
    lookups = {"before": "pk__lt", "job": "job"}
    found = found.filter(**{lookup: asked[name] for name, lookup in lookups.items() if name in asked})
    return Response(PastImportSerializer(found.order_by("-pk")[: asked["size"]], many=True).data)


@extend_schema(summary="A past import, with its report", tags=["imports"], responses=ReportedImportSerializer)
@api_view(["GET"])
def past_import(request: Request, slug: str, import_id: int) -> Response:
    return Response(ReportedImportSerializer(records.record_for(request.user, slug, import_id)).data)


@extend_schema(
    methods=["GET"],
    summary="What undoing an import would take back and keep",
    tags=["imports"],
    responses=ForecastSerializer,
)
@extend_schema(
    methods=["POST"],
    summary="Undo an import",
    description="For admins and whoever made it. What people have worked on since is kept. Safe to repeat.",
    tags=["imports"],
    request=UndoImportSerializer,
    responses={202: JobSerializer},
)
@api_view(["GET", "POST"])
def undo_import(request: Request, slug: str, import_id: int) -> Response:
    record = records.record_for(request.user, slug, import_id, to_undo=True)
    if request.method == "GET":
        undo.check(record)
        return Response(ForecastSerializer(forecast.of(record)).data)
    etag = validated(UndoImportSerializer, request.data)["etag"]
    job = undo.request(record=record, by=people.signed_in(request), etag=etag)
    return Response(JobSerializer(job).data, status=202)
