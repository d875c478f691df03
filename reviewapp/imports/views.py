from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from reviewapp.base import api
from reviewapp.images import decoding
from reviewapp.imports import uploads
from reviewapp.imports.interface import importer_of
from reviewapp.jobs import job_queue
from reviewapp.jobs.models import Job
from reviewapp.projects.access import project_for
from reviewapp.projects.models import Permission


def import_page(request: HttpRequest, slug: str) -> HttpResponse:
    project = project_for(request.user, slug, may=Permission.SUBMIT)
    context = {
        "project": project,
        "importer": importer_of(project.workflow),
        "earlier": project.jobs.filter(kind=Job.Kind.IMPORT)
        .select_related("requested_by")
        .order_by("-pk")[:5],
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
    if request.method == "POST":
        if uploads.can_restart(job):
            job_queue.restart(job=job_queue.cancellable(request.user, slug, job_id))
        return redirect("import_report", slug, job_id)
    template = "imports/outcome.html" if polled else "imports/report.html"
    context = {"project": project, "job": job, "can_restart": uploads.can_restart(job)}
    return render(request, template, context)
