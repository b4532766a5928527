from django.urls import include, path

urlpatterns = [
    path("", include("memoryapp.web.shell.urls")),
    path("", include("memoryapp.web.accounts.urls")),
    path("", include("memoryapp.web.transfer.urls")),
    path("memory/review/", include("memoryapp.web.review.urls")),
    path("memory/repeats/", include("memoryapp.web.repeats.urls")),
    path("memory/", include("memoryapp.web.memory.urls")),
    path("operations/", include("memoryapp.web.operations.urls")),
    path("chat/", include("memoryapp.web.chat.urls")),
    path("inbox/", include("memoryapp.web.inbox.urls")),
    path("inspector/", include("memoryapp.web.inspector.urls")),
    path("receipts/", include("memoryapp.web.receipts.urls")),
    path("activity/", include("memoryapp.web.activity.urls")),
    path("agents/gateways/", include("memoryapp.web.gateways.urls")),
    path("agents/", include("memoryapp.web.agents.urls")),
    path("settings/models/", include("memoryapp.web.model_setup.urls")),
    path("settings/", include("memoryapp.web.settings.urls")),
]
