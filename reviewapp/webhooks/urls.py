from django.urls import include, path

from reviewapp.webhooks import views

_pages = [
    path("", views.webhooks, name="webhooks"),
    path("<int:webhook_id>/", views.webhook, name="webhook"),
    path("<int:webhook_id>/test/", views.send_test, name="test_webhook"),
    path("<int:webhook_id>/remove/", views.remove, name="remove_webhook"),
    path("<int:webhook_id>/again/", views.send_failed_again, name="resend_failed"),
    path("<int:webhook_id>/again/<int:delivery_id>/", views.send_again, name="resend"),
]

urlpatterns = [path("projects/<slug:slug>/webhooks/", include(_pages))]
