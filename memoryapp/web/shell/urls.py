from django.urls import path

from memoryapp.web.shell import views

urlpatterns = [
    path("", views.home, name="home"),
    path("pulse/", views.pulse, name="pulse"),
    path("favicon.ico", views.favicon),
]
