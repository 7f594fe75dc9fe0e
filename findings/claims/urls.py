from django.urls import path

from bugstudy.lazy_views import LazyViews

views = LazyViews("findings.claims.views")

urlpatterns = [
    path("claims/", views.claims, name="claims"),
    path("claims/new/", views.claim_new, name="claim-new"),
    path("claims/<int:claim_id>/remove/", views.remove, name="claim-remove"),
    path("claims.yaml", views.download, name="claims-download"),
]
