from django.urls import path

from annotations.rounds import views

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
    path("<int:round_id>/reassign/", views.reassign, name="round-reassign"),
]
