from django.urls import path

from findings.claims import views

urlpatterns = [
    path("claims/", views.claims, name="claims"),
    path("claims/new/", views.claim_new, name="claim-new"),
    path("claims/<int:claim_id>/edit/", views.edit, name="claim-edit"),
    path("claims/<int:claim_id>/remove/", views.remove, name="claim-remove"),
    path("claims.yaml", views.download, name="claims-download"),
]
