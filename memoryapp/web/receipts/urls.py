from django.urls import path

from memoryapp.web.receipts import views

urlpatterns = [path("<uuid:receipt_id>/", views.receipt, name="receipt")]
