from django.urls import path

from memoryapp.web.lazy import LazyViews

views = LazyViews("memoryapp.web.settings.views")

urlpatterns = [
    path("", views.page, name="settings"),
    path("change/", views.change, name="settings-change"),
    path("recall/", views.recall_mode, name="settings-recall"),
]
