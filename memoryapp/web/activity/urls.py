from django.urls import path

from memoryapp.web.activity import views

urlpatterns = [
    path("", views.activity, name="activity"),
    path("<uuid:change_id>/undo/", views.undo, name="activity-undo"),
    path("batches/<uuid:batch_id>/undo/", views.undo_together, name="activity-undo-batch"),
]
