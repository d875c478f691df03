from django.urls import path

from reviewapp.undoing import api, views

_API = "api/v1/projects/<slug:slug>/past-imports"

urlpatterns = [
    path("projects/<slug:slug>/imports/", views.imports, name="imports"),
    path("projects/<slug:slug>/imports/<int:import_id>/", views.one_import, name="import_record"),
    path("projects/<slug:slug>/imports/<int:import_id>/undo/", views.confirm_undo, name="undo_import"),
    path(f"{_API}/", api.past_imports, name="api_past_imports"),
    path(f"{_API}/<int:import_id>/", api.past_import, name="api_past_import"),
    path(f"{_API}/<int:import_id>/undo/", api.undo_import, name="api_undo_import"),
]
