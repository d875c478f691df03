import uuid

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes, throttle_classes
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people, throttling
from reviewapp.base.api import validated
from reviewapp.base.refusals import Refused
from reviewapp.imports import uploads
from reviewapp.imports.spooling import SpoolingParser
from reviewapp.jobs import job_queue
from reviewapp.jobs.api import JobSerializer
from reviewapp.projects import lifecycle
from reviewapp.projects.access import project_for, require
from reviewapp.projects.models import Permission


class ImportSerializer(serializers.Serializer):
    files = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True), default=list, help_text="Images and zips."
    )
    paths = serializers.ListField(
        child=serializers.CharField(max_length=4000),
        default=list,
        help_text="Each file's path, such as `side/C1.png`, in the same order. Default: the files' names.",
    )
    labels = serializers.FileField(required=False, help_text="CSV. Needs a role that may label.")
    options = serializers.FileField(required=False, help_text="CSV.")
    pattern = serializers.CharField(default="", allow_blank=True, max_length=200)
    dry_run = serializers.BooleanField(default=False)
    repeat_labels = serializers.BooleanField(
        default=False, help_text="Also apply labels that repeat those of the image that a file replaces."
    )
    upload = serializers.UUIDField(
        default=uuid.uuid4,
        help_text="Your id for this import. Requests that share it are one import, and are safe to repeat.",
    )
    more = serializers.BooleanField(default=False, help_text="More requests follow: do not start yet.")


@extend_schema(
    summary="Import images, labels and options",
    description="Answers with the job that imports them; its `result` is the report.",
    tags=["imports"],
    request=ImportSerializer,
    responses={202: JobSerializer, 204: None},
)
@api_view(["POST"])
@parser_classes([SpoolingParser])
@throttle_classes([throttling.Uploads])
def imports(request: Request, slug: str) -> Response:
    project, user = project_for(request.user, slug, may=Permission.SUBMIT), people.signed_in(request)
    sent = validated(ImportSerializer, request.data)
    if "labels" in sent:
        require(project, Permission.REVIEW)
    paths = sent["paths"] or [file.name for file in sent["files"]]
    if len(paths) != len(sent["files"]):
        raise Refused(f"There are {len(sent['files'])} files but {len(paths)} paths.")
    upload = {"project": project, "user": user, "upload": sent["upload"]}
    job = None if sent["more"] else uploads.started(**upload)
    if job is None:
        files = [("files", path, file) for path, file in zip(paths, sent["files"], strict=True)]
        tables = [(part, sent[part].name, sent[part]) for part in ("labels", "options") if part in sent]
        uploads.stage(**upload, sent=files + tables)
        if sent["more"]:
            return Response(status=204)
        arguments = {name: sent[name] for name in ("pattern", "dry_run", "repeat_labels")}
        with lifecycle.refused_if_deleted(project):
            job = uploads.start(**upload, arguments=arguments)
    elif uploads.can_restart(job):
        job_queue.restart(job=job)
    return Response(JobSerializer(job).data, status=202)
