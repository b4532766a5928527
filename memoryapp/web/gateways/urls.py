from django.urls import path

from memoryapp.web.gateways import views

urlpatterns = [
    path("", views.page, name="gateways"),
    path("new/<slug:preset>/", views.new, name="gateway-new"),
    path("<uuid:gateway_id>/edit/", views.edit, name="gateway-edit"),
    path("<uuid:gateway_id>/remove/", views.remove, name="gateway-remove"),
]
