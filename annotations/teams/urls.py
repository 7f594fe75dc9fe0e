from django.urls import include, path

from annotations.teams import views

team_patterns = [
    path("", views.team, name="team"),
    path("invite/", views.invite, name="team-invite"),
    path("invitations/<int:invitation_id>/revoke/", views.revoke, name="invitation-revoke"),
    path("leave/", views.leave, name="team-leave"),
    path("roles/", views.roles, name="team-roles"),
    path("<int:member_id>/remove/", views.remove, name="member-remove"),
    path("<int:member_id>/reset-password/", views.reset, name="member-reset-password"),
]

urlpatterns = [
    path("studies/<slug:slug>/team/", include(team_patterns)),
    path("your-name/", views.own_name, name="own-name"),
    path("join/<slug:secret>/", views.invitation, name="invitation"),
    path("reset-password/<slug:secret>/", views.password_reset, name="password-reset"),
]
