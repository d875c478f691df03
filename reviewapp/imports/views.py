from dataclasses import asdict
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRedirect

from reviewapp.accounts import people
from reviewapp.base import api
from reviewapp.images import decoding
from reviewapp.imports import choices, uploads
from reviewapp.imports.interface import Importer, importer_of
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission


def import_page(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.SUBMIT)
    context = {
        "project": project,
        "importer": importer_of(project.workflow),
        "earlier": project.jobs.filter(kind=Job.Kind.IMPORT, requested_by=people.signed_in(request)).order_by(
            "-pk"
        )[:5],
        "encodings": choices.ENCODINGS,
        "megabytes": decoding.MAX_BYTES // 10**6,
        "megapixels": decoding.MAX_PIXELS // 10**6,
        "zip_gigabytes": api.MAX_REQUEST_BYTES // 10**9,
    }
    return render(request, "imports/import.html", context)


def report(request: HttpRequest, slug: str, job_id: int) -> HttpResponse:
    polled = getattr(request, "htmx", False)
    try:
        project = project_for(request.user, slug, may=Permission.SUBMIT)
    except Http404:
        if not polled:
            raise
        # htmx shows nothing of an error, and would go on asking under a bar that never moves.
        return render(request, "imports/project_gone.html")
    job = get_object_or_404(project.jobs, pk=job_id, kind=Job.Kind.IMPORT)
    importer = importer_of(project.workflow)
    if request.method == "POST":
        if "action" in request.POST:
            changes = _changes(importer, job, request.POST)
            job = uploads.follow(
                project=project, user=people.signed_in(request), earlier=job, changes=changes
            )
        elif uploads.can_restart(job):
            job_queue.restart(job=job_queue.cancellable(request.user, slug, job_id))
        return redirect("import_report", slug, job.pk)
    if later := uploads.successor(project, job):
        return redirect("import_report", slug, later.pk)
    context = {"project": project, "job": job, "can_restart": uploads.can_restart(job)}
    if job.requested_by == request.user and uploads.can_follow(job):
        if polled:
            # Its form gets a page of its own, away from the Import page's.
            return HttpResponseClientRedirect(request.path)
        context |= {
            "choosing": True,
            "importer": importer,
            "encodings": choices.ENCODINGS,
            "existing": importer.class_names(project),
        }
    return render(request, "imports/outcome.html" if polled else "imports/report.html", context)


def _changes(importer: Importer, job: Job, sent: QueryDict) -> dict[str, Any]:
    """What a preview's form says. A class's field is named by its row, and holds "layer" or "layer/name"."""
    action, classes = sent["action"], dict(job.arguments.get("classes", {}))
    for number, row in enumerate(job.result.get("classes", []), 1):
        if to := sent.get(f"class-{number}"):
            classes[row["name"]] = asdict(choices.class_choice(importer, *str(to).split("/", 1)))
    # A button that is named after a layer sends all classes there.
    for_all = action in importer.layers
    return {
        "dry_run": action != "import",
        "pattern": str(sent.get("pattern", "")).strip()[:200],
        "encoding": choices.encoding(str(sent.get("encoding", ""))),
        "repeat_labels": "repeat_labels" in sent,
        "layer": action if for_all else job.arguments.get("layer", ""),
        "classes": {} if for_all else classes,
    }
