from django.urls import include, path

from bugstudy.lazy_views import routes_of

urlpatterns = [
    *routes_of("findings.replication.urls"),
    path("studies/<slug:slug>/agreement/", include("findings.agreement.urls")),
    *routes_of("findings.tables.urls"),
    *routes_of("findings.paper.urls"),
    path("studies/<slug:slug>/findings/", include("findings.claims.urls")),
    path("studies/<slug:slug>/findings/", include("findings.snapshots.urls")),
]
