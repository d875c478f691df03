from django.urls import include, path
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from reviewapp.imports import views as imports
from reviewapp.jobs import views as jobs
from reviewapp.pages.audit_log import log
from reviewapp.projects.workflow import all_workflows
from reviewapp.server.monitoring import healthz, metrics, readyz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("readyz", readyz, name="readyz"),
    path("metrics", metrics, name="metrics"),
    path("audit-log/", log, name="site_log"),
    path("projects/<slug:slug>/audit-log/", log, name="project_log"),
    path("", include("reviewapp.accounts.urls")),
    path("", include("reviewapp.pages.urls")),
    path("projects/<slug:slug>/", include("reviewapp.training.urls")),
    path("projects/<slug:slug>/jobs/<int:job_id>/cancel/", jobs.cancel, name="cancel_job"),
    path("projects/<slug:slug>/import/", imports.import_page, name="import"),
    path("projects/<slug:slug>/import/<int:job_id>/", imports.report, name="import_report"),
    path("", include("reviewapp.erasure.urls")),
    path("", include("reviewapp.teams.urls")),
    path("", include("reviewapp.undoing.urls")),
    path("", include("reviewapp.watching.urls")),
    path("", include("reviewapp.webhooks.urls")),
    path("api/v1/", include("reviewapp.server.api_urls")),
    path("api/schema/", SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer]), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(template_name="api_docs.html"), name="api_docs"),
    *(path("", include(workflow.urls)) for workflow in all_workflows().values()),
]

handler500 = "reviewapp.base.outages.answer"
