"""Following and cancelling a job through the API."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission


class JobSerializer(serializers.ModelSerializer):
    class Meta:
        model = Job
        fields = [
            "id",
            "kind",
            "state",
            "stage",
            "done",
            "total",
            "result",
            "error",
            "created_at",
            "finished_at",
        ]


@extend_schema(summary="A job's progress and result", tags=["jobs"], responses=JobSerializer)
@api_view(["GET"])
def job(request: Request, slug: str, job_id: int) -> Response:
    project = project_for(request.user, slug, may=Permission.SEE)
    return Response(JobSerializer(get_object_or_404(project.jobs, pk=job_id)).data)


@extend_schema(summary="Cancel a job", tags=["jobs"], request=None, responses={204: None})
@api_view(["POST"])
def cancel(request: Request, slug: str, job_id: int) -> Response:
    job_queue.cancel(job=job_queue.cancellable(request.user, slug, job_id), by=people.signed_in(request))
    return Response(status=204)
