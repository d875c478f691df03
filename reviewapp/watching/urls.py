from django.urls import path

from reviewapp.watching import views

urlpatterns = [
    path("projects/<slug:slug>/watches/", views.watches, name="watches"),
    path("projects/<slug:slug>/watches/<int:watch_id>/look/", views.look, name="look_at_watch"),
    path("projects/<slug:slug>/watches/<int:watch_id>/remove/", views.remove, name="remove_watch"),
]
