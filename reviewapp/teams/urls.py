from django.urls import include, path

from reviewapp.teams import api, views

_pages = [
    path("", views.team, name="team"),
    path("by-day.svg", views.chart, name="team_chart"),
    path("share/", views.set_share, name="set_share"),
    path("disagreements/", views.disagreements, name="disagreements"),
    path("disagreements/<int:item_id>/settle/", views.settle, name="settle"),
    path("disagreements/<int:item_id>/undo/", views.unsettle, name="unsettle"),
]

_api = [
    path("team/", api.team, name="api_team"),
    path("team/share/", api.share, name="api_share"),
    path("disagreements/", api.disagreements, name="api_disagreements"),
    path("items/<int:item_id>/settle/", api.settle, name="api_settle"),
]

urlpatterns = [
    path("projects/<slug:slug>/team/", include(_pages)),
    path("api/v1/projects/<slug:slug>/", include(_api)),
]
