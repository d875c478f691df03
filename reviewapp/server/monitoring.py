"""What a load balancer and Prometheus ask: whether the server is well, how quick, and how much waits."""

from collections.abc import Iterator

from django.contrib.auth.decorators import login_not_required
from django.core.files.storage import default_storage
from django.db import DatabaseError
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.decorators import api_view
from rest_framework.request import Request

from reviewapp.accounts import people
from reviewapp.base import rows
from reviewapp.jobs import registry
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import label_counts
from reviewapp.projects.models import Project
from reviewapp.review.models import QueueEntry
from reviewapp.server import latency


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        rows.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})


@login_not_required
def readyz(request: HttpRequest) -> JsonResponse:
    """Whether this machine can do its work, for a load balancer."""
    try:
        default_storage.listdir("projects/0")
    except FileNotFoundError:
        pass  # No project has that id. Asked about a folder, a bucket that is missing raises another error.
    except Exception:
        return JsonResponse({"status": "the storage does not answer"}, status=503)
    return healthz(request)


class _Backlog(Collector):
    def collect(self) -> Iterator[Metric]:
        depth = GaugeMetricFamily("walkaround_jobs", "Open jobs.", labels=["lane", "state"])
        age = GaugeMetricFamily(
            "walkaround_oldest_job_seconds", "Since it was asked for.", labels=["lane", "state"]
        )
        for lane in registry.lanes():
            in_lane = registry.in_lane(lane)
            for state in OPEN:
                found = Job.objects.filter(kind__in=in_lane, state=state).aggregate(
                    count=Count("pk"), oldest=Min("created_at")
                )
                now = timezone.now()
                depth.add_metric([lane, state], found["count"])
                age.add_metric([lane, state], (now - (found["oldest"] or now)).total_seconds())
        waiting = GaugeMetricFamily(
            "walkaround_review_queue", "Items waiting for a person.", labels=["project"]
        )
        for project in Project.objects.all():
            waiting.add_metric([project.slug], _waiting(project))
        yield from (depth, age, waiting)


def _waiting(project: Project) -> int:
    if project.workflow.queues_arrivals:
        return label_counts.total(project)[""]
    return QueueEntry.objects.filter(scope__project=project).count()


@extend_schema(exclude=True)
@api_view(["GET"])
def metrics(request: Request) -> HttpResponse:
    people.site_admin(request)
    collectors = CollectorRegistry()
    collectors.register(latency.histogram())
    collectors.register(_Backlog())
    return HttpResponse(generate_latest(collectors), content_type=CONTENT_TYPE_LATEST)
