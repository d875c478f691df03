from django.contrib.auth.views import LogoutView
from django.urls import path

from reviewapp.accounts import people_views, sso_views, views

urlpatterns = [
    path("sign-in/", views.SignIn.as_view(), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("welcome/<str:secret>/", views.welcome, name="welcome"),
    path("welcome/<str:secret>/sso/", sso_views.accept, name="sso_accept"),
    path("sso/", sso_views.start, name="sso"),
    path("sso/callback/", sso_views.callback, name="sso_callback"),
    path("account/sso/", sso_views.connect, name="sso_connect"),
    path("account/", views.account, name="account"),
    path("people/", people_views.everyone, name="people"),
    path("people/<int:user_id>/", people_views.person, name="person"),
    path("people/<int:user_id>/invite/", people_views.invite, name="invite"),
    path("people/<int:user_id>/disconnect/", sso_views.disconnect, name="sso_disconnect"),
    path("people/<int:user_id>/tokens/", views.add_token, name="add_token"),
    path("people/<int:user_id>/tokens/<int:token_id>/revoke/", views.revoke_token, name="revoke_token"),
]
