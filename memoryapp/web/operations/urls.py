from django.urls import path

from memoryapp.web.operations import views

urlpatterns = [path("", views.show, name="operations")]
