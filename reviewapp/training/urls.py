from django.urls import path

from reviewapp.training import views

urlpatterns = [
    path("models/", views.models, name="models"),
    path("models/activity/", views.activity, name="activity"),
    path("models/unchecked/", views.unchecked_images, name="unchecked"),
    path("models/retrain/", views.retrain, name="retrain"),
    path("models/set-aside/retry/", views.retry_set_aside, name="retry_set_aside"),
    path("models/<int:version_id>/activate/", views.activate, name="activate"),
    path("models/<int:version_id>/delete/", views.delete_version, name="delete_version"),
    path("scopes/<int:scope_id>/pin/", views.pin, name="pin"),
]
