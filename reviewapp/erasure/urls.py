from django.urls import path

from reviewapp.erasure import api, views

urlpatterns = [
    path("projects/<slug:slug>/erase/<slug:noun>/<int:subject_id>/", views.erase, name="erase"),
    path("projects/<slug:slug>/retention/", views.period, name="retention"),
    path("projects/<slug:slug>/retention/<int:job_id>/", views.preview, name="retention_preview"),
    path("projects/<slug:slug>/retention/off/", views.turn_off, name="retention_off"),
    path("api/v1/projects/<slug:slug>/erase/<slug:noun>/", api.erase, name="api_erase"),
]
