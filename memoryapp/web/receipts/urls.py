from django.urls import path

from memoryapp.web.lazy import LazyViews

views = LazyViews("memoryapp.web.receipts.views")

urlpatterns = [path("<uuid:receipt_id>/", views.receipt, name="receipt")]
