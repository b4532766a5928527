from django.urls import path

from memoryapp.web.settings import views

urlpatterns = [
    path("", views.page, name="settings"),
    path("change/", views.change, name="settings-change"),
    path("embedding-model/", views.embedding_model, name="settings-embedding-model"),
    path("recall/", views.recall_mode, name="settings-recall"),
]
