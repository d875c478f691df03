from django.urls import include, path, re_path

from reviewapp.renderings.web import api, inbox_views, progress_views, views

_pages = [
    path("", progress_views.overview, name="overview"),
    path("curve.svg", progress_views.curve, name="curve"),
    path("sign-off/", progress_views.sign_off, name="sign_off"),
    path("label/", views.label, name="label"),
    path("gallery/", views.gallery, name="gallery"),
    path("gallery/relabel/", views.relabel, name="relabel"),
    path("<int:item_id>/", views.rendering, name="rendering"),
    path("inbox/", inbox_views.inbox_page, name="inbox"),
    path("inbox/<int:item_id>/", inbox_views.cluster, name="pile"),
    path("inbox/<int:item_id>/cause/", inbox_views.cluster_cause, name="pile_cause"),
    path("inbox/by-hand/<int:scope_id>/", inbox_views.found_by_hand, name="found_by_hand"),
    path("inbox/confirm/", inbox_views.confirm, name="confirm"),
    path("faults/", inbox_views.all_faults, name="faults"),
    path("faults/<int:fault_id>/", inbox_views.fault, name="fault"),
    path("faults/<int:fault_id>/cause/", inbox_views.fault_cause, name="fault_cause"),
]

_api = [
    path("inbox/", api.piles, name="api_inbox"),
    path("faults/", api.all_faults, name="api_faults"),
    path("faults/<int:fault_id>/export/", api.export_fault, name="export_fault"),
    path("items/<int:item_id>/other-views/", api.other_views, name="other_views"),
    path("items/<int:item_id>/heat/", api.heat, name="heat"),
    re_path(r"^images/(?P<sha256>[0-9a-f]{64})/close-up/$", api.close_up, name="close_up"),
]

app_name = "renderings"
urlpatterns = [
    path("projects/<slug:slug>/renderings/", include(_pages)),
    path("api/v1/projects/<slug:slug>/", include(_api)),
]
