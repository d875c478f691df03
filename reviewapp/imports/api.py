import uuid
from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes, throttle_classes
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people, throttling
from reviewapp.base.api import validated
from reviewapp.base.refusals import Refused, TooLarge
from reviewapp.imports import choices, uploads
from reviewapp.imports.interface import importer_of
from reviewapp.imports.plan import Attachment
from reviewapp.imports.spooling import SpoolingParser
from reviewapp.jobs import job_queue
from reviewapp.jobs.api import JobSerializer
from reviewapp.jobs.models import Job
from reviewapp.projects import lifecycle
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission, Project

# It is read in the request.
MAX_CLASSES_BYTES = 10**6


class ImportSerializer(serializers.Serializer):
    files = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True), default=list, help_text="Images and zips."
    )
    paths = serializers.ListField(
        child=serializers.CharField(max_length=4000),
        default=list,
        help_text="Each file's path, such as `side/C1.png`, in the same order. Default: the files' names.",
    )
    labels = serializers.FileField(
        required=False, help_text="A table, a label file or a zip of labels. Needs a role that may label."
    )
    options = serializers.FileField(required=False, help_text="A table.")
    pattern = serializers.CharField(default="", allow_blank=True, max_length=200)
    folder = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=200,
        help_text="The folder that all `paths` start with, if it was sent whole.",
    )
    layer = serializers.CharField(
        default="", allow_blank=True, help_text="`parts` or `damage`, for all classes."
    )
    classes = serializers.FileField(required=False, help_text="A table with `class`, `layer` and `name`.")
    encoding = serializers.CharField(
        default="", allow_blank=True, max_length=50, help_text="Of text that is not UTF-8."
    )
    dry_run = serializers.BooleanField(default=False)
    preview = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=2**63 - 1,
        help_text="The id of a dry run, or of a refused import, to use its files and choices again.",
    )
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
    arguments = _arguments(project, sent)
    if "preview" in sent:
        if sent["files"] or sent.keys() & {"labels", "options"}:
            raise Refused("With `preview`, the files are those of that job. Send none.")
        earlier = get_object_or_404(project.jobs, pk=sent["preview"], kind=Job.Kind.IMPORT)
        changes = {name: value for name, value in arguments.items() if name in request.data}
        following = uploads.follow(
            project=project, user=user, earlier=earlier, changes=changes | {"dry_run": sent["dry_run"]}
        )
        return Response(JobSerializer(following).data, status=202)
    paths = sent["paths"] or [file.name for file in sent["files"]]
    if len(paths) != len(sent["files"]):
        raise Refused(f"There are {len(sent['files'])} files but {len(paths)} paths.")
    upload = {"project": project, "user": user, "upload": sent["upload"]}
    job = None if sent["more"] else uploads.started(**upload)
    if job is None:
        files = [("files", path, file) for path, file in zip(paths, sent["files"], strict=True)]
        attached = [(part, sent[part].name, sent[part]) for part in ("labels", "options") if part in sent]
        uploads.stage(**upload, sent=files + attached)
        if sent["more"]:
            return Response(status=204)
        with lifecycle.refused_if_deleted(project):
            job = uploads.start(**upload, arguments=arguments)
    elif uploads.can_restart(job):
        job_queue.restart(job=job)
    return Response(JobSerializer(job).data, status=202)


def _arguments(project: Project, sent: dict[str, Any]) -> dict[str, Any]:
    importer, encoding = importer_of(project.workflow), choices.encoding(sent["encoding"])
    classes = {}
    if file := sent.get("classes"):
        if file.size > MAX_CLASSES_BYTES:
            raise TooLarge(f"A classes file can have at most {MAX_CLASSES_BYTES // 10**6} MB.")
        file.spool.seek(file.offset)
        source = Attachment(file.name, file.spool.read(file.size))
        classes = {name: asdict(to) for name, to in choices.read_classes(importer, source, encoding).items()}
    return {name: sent[name] for name in ("pattern", "dry_run", "repeat_labels")} | {
        "origin": sent["folder"],
        "layer": choices.layer(importer, sent["layer"]),
        "classes": classes,
        "encoding": encoding,
    }
