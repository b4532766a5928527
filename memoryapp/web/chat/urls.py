from django.urls import path

from memoryapp.web.chat import compactions, manage, stream, views

urlpatterns = [
    path("", views.new_chat, name="chat"),
    path("start/", views.start, name="chat-start"),
    path("all/", manage.chat_list, name="chat-list"),
    path("earlier/", manage.pick_earlier, name="chat-earlier"),
    path("<uuid:conversation_id>/", views.chat, name="chat-detail"),
    path("<uuid:conversation_id>/send/", views.send, name="chat-send"),
    path("<uuid:conversation_id>/stop/", views.stop, name="chat-stop"),
    path("<uuid:conversation_id>/compact/", views.compact, name="chat-compact"),
    path("<uuid:conversation_id>/continue/", views.continue_elsewhere, name="chat-continue"),
    path("<uuid:conversation_id>/keep/<slug:key>/", views.keep, name="chat-keep"),
    path("<uuid:conversation_id>/rename/", manage.rename, name="chat-rename"),
    path("<uuid:conversation_id>/delete/", manage.delete, name="chat-delete"),
    path("turns/<uuid:turn_id>/retry/", views.retry, name="chat-retry"),
    path("turns/<uuid:turn_id>/stream/", stream.follow, name="chat-stream"),
    path("compactions/<uuid:compaction_id>/", compactions.summary, name="compaction-summary"),
    path("compactions/<uuid:compaction_id>/check/", compactions.check, name="compaction-check"),
    path(
        "compactions/<uuid:compaction_id>/check/<slug:key>/keep/", compactions.keep, name="instruction-keep"
    ),
    path(
        "compactions/<uuid:compaction_id>/check/<slug:key>/save/", compactions.save, name="instruction-save"
    ),
]
