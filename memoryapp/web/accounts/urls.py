from django.urls import path

from memoryapp.web.accounts import views

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-in/<slug:token>/", views.follow_link, name="sign-in-link"),
]
