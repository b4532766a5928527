from django.urls import include, path

from memoryapp.web.inspector import found_logs, list_views, search, usage, views

conversation_patterns = [
    path("", views.context, name="inspector-detail"),
    path("trajectory/", views.trajectory, name="inspector-trajectory"),
    path("trajectory/<int:position>/", views.raw_record, name="inspector-record"),
    path("steps/", views.sub_agent, name="inspector-sub-agent"),
    path("parts/<int:number>/", views.part_text, name="inspector-part"),
    path("compactions/<uuid:compaction_id>/", views.compaction, name="inspector-compaction"),
    path("download/", views.download, name="inspector-download"),
    path("delete/", list_views.delete, name="inspector-delete"),
]

urlpatterns = [
    path("", list_views.conversations, name="inspector"),
    path("upload/", list_views.upload, name="inspector-upload"),
    path("found/", found_logs.offer, name="inspector-found"),
    path("found/read/", found_logs.read, name="inspector-read-found"),
    path("search/", search.results, name="inspector-search"),
    path("usage/", usage.overview, name="inspector-usage"),
    path("model/", usage.model_terms, name="inspector-model"),
    path("<uuid:conversation_id>/", include(conversation_patterns)),
]
