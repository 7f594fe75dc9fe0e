from django.urls import include, path

urlpatterns = [
    path("", include("findings.replication.urls")),
    path("studies/<slug:slug>/agreement/", include("findings.agreement.urls")),
    path("", include("findings.tables.urls")),
    path("", include("findings.paper.urls")),
    path("studies/<slug:slug>/findings/", include("findings.claims.urls")),
    path("studies/<slug:slug>/findings/", include("findings.snapshots.urls")),
]
