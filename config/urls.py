from django.urls import include, path

urlpatterns = [
    path("", include("memoryapp.web.urls")),
]
