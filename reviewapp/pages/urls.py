from django.urls import path

from reviewapp.pages import views

urlpatterns = [
    path("", views.home, name="home"),
    path("new-project/", views.new_project, name="new_project"),
    path("projects/<slug:slug>/", views.front_page, name="project"),
    path("projects/<slug:slug>/settings/", views.project_settings, name="settings"),
    path("projects/<slug:slug>/members/", views.set_member, name="set_member"),
    path("projects/<slug:slug>/members/<int:member_id>/remove/", views.remove_member, name="remove_member"),
    path("projects/<slug:slug>/delete/", views.delete_project, name="delete_project"),
]
