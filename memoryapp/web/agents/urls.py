from django.urls import path

from . import views

urlpatterns = [
    path("agents/", views.agents, name="agents"),
    path("agents/new/", views.new_agent, name="agent-new"),
    path("agents/<uuid:agent_id>/edit/", views.edit, name="agent-edit"),
    path("agents/<uuid:agent_id>/permission/", views.set_permission, name="agent-permission"),
    path("agents/<uuid:agent_id>/learning/", views.set_learning, name="agent-learning"),
    path("agents/<uuid:agent_id>/revoke/", views.revoke_agent, name="agent-revoke"),
]
