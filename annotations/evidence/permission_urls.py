from django.urls import path

from annotations.evidence import permission_views as views

urlpatterns = [
    path("permissions/", views.permissions, name="permissions"),
    path("permissions/accounts/", views.account_permissions, name="account-permissions"),
    path("permissions/evidence/", views.evidence_permission, name="evidence-permission"),
]
