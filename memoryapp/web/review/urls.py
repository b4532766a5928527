from django.urls import path

from memoryapp.web.review import views

urlpatterns = [
    path("", views.page, name="review"),
    path("suggest/", views.suggestions, name="review-suggestions"),
    path("<uuid:item_id>/dismiss/", views.dismiss, name="review-dismiss"),
    path("return/", views.undo_dismissal, name="review-return"),
    path("fix/", views.fix_all, name="review-fix-all"),
    path("<uuid:item_id>/fix/", views.fix, name="review-fix"),
    path("<uuid:item_id>/merge/", views.merge, name="review-merge"),
    path("<uuid:item_id>/split/", views.split, name="review-split"),
    path("<uuid:item_id>/suggest/", views.suggestion, name="review-suggestion"),
]
