from django.urls import include, path

from memoryapp.api.health import health

urlpatterns = [
    path("healthz", health, name="health"),
    path("", include("memoryapp.web.urls")),
]
