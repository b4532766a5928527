from django.urls import path

from memoryapp.web.repeats import views

urlpatterns = [
    path("<uuid:repeat_id>/note/", views.make_note, name="repeat-note"),
    path("<uuid:repeat_id>/dismiss/", views.dismiss, name="repeat-dismiss"),
    path("<uuid:repeat_id>/restore/", views.restore, name="repeat-restore"),
]
