from django.urls import include, path, re_path

from reviewapp.vehicles.web import api, capture, views

_pages = [
    path("", views.project_overview, name="overview"),
    path("moderate/", views.moderate, name="moderate"),
    path("verifications/", views.verifications, name="verifications"),
    path("verifications/<int:item_id>/", views.verification, name="verification"),
    path("verifications/<int:item_id>/evidence/", views.verification_evidence, name="evidence"),
    re_path(r"^plates/(?P<sha256>[0-9a-f]{64})/$", views.plate, name="plate"),
    path("on-file/", views.vehicles, name="vehicles"),
    path("on-file/<int:vehicle_id>/", views.vehicle, name="vehicle"),
    path("on-file/<int:vehicle_id>/link/", views.new_link, name="new_link"),
    path("versions/<int:version_id>/", views.version, name="version"),
]

_api = [
    path("verifications/", api.verifications, name="api_verifications"),
    path("verifications/changes/", api.changes, name="api_changes"),
    path("verifications/<int:item_id>/", api.verification, name="api_verification"),
    path("vehicles/", api.vehicles, name="api_vehicles"),
    path("capture-links/", api.capture_links, name="api_links"),
]

app_name = "vehicles"
urlpatterns = [
    path("projects/<slug:slug>/vehicles/", include(_pages)),
    path("api/v1/projects/<slug:slug>/", include(_api)),
    path("capture/<slug:secret>/", capture.page, name="capture"),
    path("api/v1/capture/<slug:secret>/", capture.photo, name="api_capture"),
]
