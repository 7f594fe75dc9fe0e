from django.urls import path

from annotations.adjudication import views

urlpatterns = [
    path("studies/<slug:slug>/adjudicate/", views.queue, name="adjudicate"),
    path("studies/<slug:slug>/adjudicate/<int:candidate_id>/", views.dispute, name="dispute"),
    path("studies/<slug:slug>/adjudicate/<int:candidate_id>/settle/", views.settle, name="dispute-settle"),
    path("studies/<slug:slug>/items/<int:candidate_id>/", views.item, name="item"),
    path("studies/<slug:slug>/items/<int:candidate_id>/reopen/", views.reopen, name="item-reopen"),
    path("studies/<slug:slug>/items/<int:candidate_id>/remarks/", views.remark, name="item-remark"),
]
