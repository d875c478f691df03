from django.urls import include, path
from drf_spectacular.renderers import OpenApiJsonRenderer
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from reviewapp.imports import views as imports
from reviewapp.projects.workflow import all_workflows
from reviewapp.server.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("", include("reviewapp.accounts.urls")),
    path("", include("reviewapp.projects.urls")),
    path("projects/<slug:slug>/", include("reviewapp.training.urls")),
    path("projects/<slug:slug>/import/", imports.import_page, name="import"),
    path("projects/<slug:slug>/import/<int:job_id>/", imports.report, name="import_report"),
    path("api/v1/", include("reviewapp.api.urls")),
    path("api/schema/", SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer]), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(), name="api_docs"),
    *(path("", include(workflow.urls)) for workflow in all_workflows().values()),
]
