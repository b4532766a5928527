from django.urls import path

from memoryapp.web.settings import views

urlpatterns = [
    path("", views.page, name="settings"),
    path("change/", views.change, name="settings-change"),
    path("recall/", views.recall_mode, name="settings-recall"),
]
