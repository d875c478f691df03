from django.urls import include, path

from reviewapp.claims.web import api, class_views, editor_api, evidence_views, views

_pages = [
    path("", views.claims, name="claims"),
    path("<int:claim_id>/", views.claim, name="claim"),
    path("<int:claim_id>/report/", views.claim, {"template": "claims/report.html"}, name="report"),
    path("<int:claim_id>/close/", views.close, name="close"),
    path("<int:claim_id>/undo/", views.undo, name="undo"),
    path("<int:claim_id>/dismiss/", views.dismiss, name="dismiss"),
    path("photos/<int:item_id>/", views.marked_photo, name="marked_photo"),
    path("review/", views.review, name="review"),
    path("classes/", class_views.all_classes, name="classes"),
    path("classes/<int:category_id>/", class_views.edit_class, name="edit_class"),
    path("classes/<int:category_id>/merge/", class_views.merge_class, name="merge_class"),
    path("automation/", evidence_views.automation, name="automation"),
    path("versions/<int:version_id>/", evidence_views.version, name="version"),
    path("versions/<int:version_id>/<slug:name>.svg", evidence_views.chart, name="chart"),
]

_api = [
    path("claims/", api.claims, name="api_claims"),
    path("claims/<int:claim_id>/", api.claim, name="api_claim"),
    path("claims/<int:claim_id>/close/", api.close, name="api_close"),
    path("claims/<int:claim_id>/undo/", api.undo, name="api_undo"),
    path("claims/<int:claim_id>/dismiss/", api.dismiss, name="api_dismiss"),
    path("coco/", api.coco, name="coco"),
    path("onnx/", api.onnx, name="onnx"),
    path("items/<int:item_id>/masks/", editor_api.masks, name="masks"),
    path("items/<int:item_id>/masks/<slug:layer>/<slug:measure>/", editor_api.heat, name="heat"),
    path("items/<int:item_id>/outline/", editor_api.outline, name="outline"),
    path("items/<int:item_id>/prepare/", editor_api.prepare, name="prepare"),
]

_all = [
    path("projects/<slug:slug>/claims/", include(_pages)),
    path("api/v1/projects/<slug:slug>/", include(_api)),
]

urlpatterns = [path("", include((_all, "claims")))]
