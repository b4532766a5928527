from django.urls import path

from memoryapp.web.model_setup import views

urlpatterns = [
    path("", views.page, name="models"),
    path("list/", views.model_list, name="model-list"),
    path("choices/", views.choices, name="model-choices"),
    path("connect/<slug:preset>/", views.connect, name="model-connect"),
    path("local/", views.other_local, name="model-other-local"),
    path("download/", views.download, name="model-download"),
    path("test/", views.try_out, name="model-test-fixed"),
    path("<uuid:model_id>/edit/", views.edit, name="model-edit"),
    path("<uuid:model_id>/test/", views.try_out, name="model-test"),
    path("<uuid:model_id>/use/", views.use, name="model-use"),
    path("<uuid:model_id>/remove/", views.remove, name="model-remove"),
]
