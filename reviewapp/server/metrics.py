"""Prometheus metrics: how long requests take, and how much work waits."""

from collections.abc import Iterator

from django.db.models import Count, Min
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.decorators import api_view
from rest_framework.request import Request

from reviewapp.accounts import people
from reviewapp.jobs import registry
from reviewapp.jobs.models import OPEN, Job
from reviewapp.projects import label_counts
from reviewapp.projects.models import Project
from reviewapp.review.models import QueueEntry
from reviewapp.server import latency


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
