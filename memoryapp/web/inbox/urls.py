from django.urls import path

from memoryapp.web.inbox import learning, views

urlpatterns = [
    path("", views.inbox, name="inbox"),
    path("decided/", views.decided, name="inbox-decided"),
    path("decide/", views.decide_several, name="inbox-decide"),
    path("<uuid:proposal_id>/", views.detail, name="proposal"),
    path("<uuid:proposal_id>/similar/", views.similar, name="proposal-similar"),
    path("<uuid:proposal_id>/fill/", views.fill, name="proposal-fill"),
    path("<uuid:proposal_id>/result/", views.result, name="proposal-result"),
    path("<uuid:proposal_id>/decide/", views.decide, name="proposal-decide"),
    path("learning/<uuid:conversation_id>/", learning.status, name="learning-status"),
    path("learning/<uuid:conversation_id>/start/", learning.start, name="learn-now"),
]
