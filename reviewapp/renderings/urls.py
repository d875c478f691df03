from django.urls import include, path

from reviewapp.renderings import views

_pages = [
    path("", views.overview, name="overview"),
    path("label/", views.label, name="label"),
    path("gallery/", views.gallery, name="gallery"),
    path("gallery/relabel/", views.relabel, name="relabel"),
]

urlpatterns = [path("projects/<slug:slug>/renderings/", include((_pages, "renderings")))]
