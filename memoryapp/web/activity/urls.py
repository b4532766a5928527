from django.urls import path

from memoryapp.web.activity import by_source, views

urlpatterns = [
    path("", views.activity, name="activity"),
    path("undo/", by_source.undo_source, name="activity-undo-source"),
    path("<uuid:change_id>/undo/", views.undo, name="activity-undo"),
    path("batches/<uuid:batch_id>/undo/", views.undo_together, name="activity-undo-batch"),
]
