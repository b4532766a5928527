from django.urls import path

from . import views

urlpatterns = [path("<uuid:receipt_id>/", views.receipt, name="receipt")]
