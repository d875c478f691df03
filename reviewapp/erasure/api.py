from typing import Any

from django.utils.text import capfirst
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.base.api import validated
from reviewapp.erasure import erasing, help_texts
from reviewapp.jobs.api import JobSerializer
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission


class WhichSerializer(serializers.Serializer):
    name = serializers.CharField(
        required=False,
        max_length=500,
        help_text=f"{capfirst(help_texts.NAME)}.",
    )
    id = serializers.IntegerField(
        required=False, min_value=1, max_value=2**63 - 1, help_text="Or the `id` that this API gave it."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs) != 1:
            raise serializers.ValidationError("Give either `name` or `id`.")
        return attrs


@extend_schema(
    summary=help_texts.SUMMARY,
    description="For admins. It is gone at once; the answer is the job that deletes its files.",
    tags=["erasure"],
    parameters=[
        WhichSerializer,
        OpenApiParameter("noun", location=OpenApiParameter.PATH, enum=help_texts.NOUNS),
    ],
    responses={202: JobSerializer},
)
@api_view(["DELETE"])
def erase(request: Request, slug: str, noun: str) -> Response:
    project = project_for(request.user, slug, may=Permission.MANAGE)
    kind, which = erasing.kind_of(project, noun), validated(WhichSerializer, request.query_params)
    job = erasing.erase(project=project, kind=kind, by=people.signed_in(request), **which)
    return Response(JobSerializer(job).data, status=202)
