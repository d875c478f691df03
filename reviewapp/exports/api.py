from collections.abc import Iterator

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request

from reviewapp.auditlog import entries
from reviewapp.auditlog.models import AuditAction
from reviewapp.base.api import validated
from reviewapp.exports import interface, text
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission
from reviewapp.review import listing
from reviewapp.review.items_api import FilterSerializer, checked_filters


class ExportSerializer(FilterSerializer):
    format = serializers.ChoiceField(list(text.CONTENT_TYPES), default="csv")
    source = serializers.ChoiceField(  # type: ignore[assignment]
        interface.all_sources(),
        required=False,
        help_text=" ".join(
            f"For {kind}. Default: `{each.default_source}`."
            for kind, each in interface.with_sources().items()
        ),
    )


def download(pieces: Iterator[str], *, name: str, format: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{format}")}
    return StreamingHttpResponse(pieces, content_type=text.CONTENT_TYPES[format], headers=headers)


@extend_schema(
    summary="Labels and predictions, one row an item",
    tags=["items"],
    parameters=[ExportSerializer],
    responses={(200, "text/csv"): str, (200, "application/jsonl"): str},
)
@api_view(["GET"])
def export(request: Request, slug: str) -> StreamingHttpResponse:
    project = project_for(request.user, slug, may=Permission.SEE)
    asked = validated(ExportSerializer, request.query_params)
    items = listing.filtered(project, checked_filters(project, asked))
    format, source = asked["format"], interface.source_for(project, asked.get("source"))
    entries.record(AuditAction.EXPORT, f"As {format}", by=request.user, project=project)
    return download(text.export(project, items, format, source), name=slug, format=format)
