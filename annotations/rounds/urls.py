from django.urls import path

from annotations.rounds import remedy_views, views

urlpatterns = [
    path("", views.rounds, name="rounds"),
    path("new/", views.plan, name="round-new"),
    path("schedule/", views.schedule, name="round-schedule"),
    path("<int:round_id>/", views.detail, name="round"),
    path("<int:round_id>/edit/", views.plan, name="round-edit"),
    path("<int:round_id>/open/", views.start, name="round-open"),
    path("<int:round_id>/close/", views.close, name="round-close"),
    path("<int:round_id>/withdraw/", views.withdraw, name="round-withdraw"),
    path("<int:round_id>/delete/", views.delete, name="round-delete"),
    path("<int:round_id>/reassign/", remedy_views.reassign, name="round-reassign"),
    path("<int:round_id>/reopen/", remedy_views.reopen, name="round-reopen"),
    path("<int:round_id>/void/", remedy_views.void, name="round-void"),
    path("<int:round_id>/continue/", remedy_views.go_on, name="round-continue"),
    path("<int:round_id>/rename/", remedy_views.rename, name="round-rename"),
    path("<int:round_id>/review-splits/", remedy_views.split_review, name="round-split-review"),
    path("set-aside/<int:member_id>/", remedy_views.set_aside, name="member-set-aside"),
]
