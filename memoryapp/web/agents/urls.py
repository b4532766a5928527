from django.urls import path

from memoryapp.web.agents import views

urlpatterns = [
    path("", views.agents, name="agents"),
    path("new/", views.new_agent, name="agent-new"),
    path("<uuid:agent_id>/edit/", views.edit, name="agent-edit"),
    path("<uuid:agent_id>/permission/", views.set_permission, name="agent-permission"),
    path("<uuid:agent_id>/learning/", views.set_learning, name="agent-learning"),
    path("<uuid:agent_id>/asking/", views.set_asking, name="agent-asking"),
    path("<uuid:agent_id>/status-line/", views.set_status_line, name="agent-status-line"),
    path("<uuid:agent_id>/searching/", views.set_searching, name="agent-searching"),
    path("<uuid:agent_id>/revoke/", views.revoke_agent, name="agent-revoke"),
]
