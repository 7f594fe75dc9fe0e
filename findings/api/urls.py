"""The URL configuration of everything under /api/. bugstudy.api.middleware picks it."""

from django.conf import settings
from django.urls import URLPattern, URLResolver, include, path

from bugstudy.api import errors
from bugstudy.api.documentation import documentation
from findings.api import agreement, claims, estimates, packages, predictions, snapshots, tables

version_1: list[URLPattern | URLResolver] = [
    path("", documentation, {"part": "index"}),
    path("docs/", documentation, {"part": "page"}),
    path("schema/", documentation, {"part": "schema"}, name="api-schema"),
    path("", include("annotations.api.urls")),
    path("studies/<slug:slug>/agreement/", agreement.Agreement.as_view()),
    path("studies/<slug:slug>/agreement/models/", predictions.ModelAgreement.as_view()),
    path("studies/<slug:slug>/tables/", tables.TableList.as_view()),
    path("studies/<slug:slug>/tables/<str:id>/", tables.TableDetail.as_view()),
    path("studies/<slug:slug>/sample/", estimates.Sample.as_view()),
    path("studies/<slug:slug>/sample/draw/", estimates.SampleDraw.as_view()),
    path("studies/<slug:slug>/eras/", estimates.Eras.as_view()),
    path("studies/<slug:slug>/repeat/", estimates.Repeat.as_view()),
    path("studies/<slug:slug>/then-and-now/", estimates.ThenAndNow.as_view()),
    path("studies/<slug:slug>/claims/", claims.ClaimList.as_view()),
    path("studies/<slug:slug>/claims/<int:id>/", claims.ClaimChange.as_view()),
    path("studies/<slug:slug>/claims/<int:id>/remove/", claims.ClaimRemove.as_view()),
    path("studies/<slug:slug>/snapshots/", snapshots.SnapshotList.as_view()),
    path("studies/<slug:slug>/packages/", packages.PackageStart.as_view()),
    path("studies/<slug:slug>/packages/<int:id>/", packages.PackageDetail.as_view()),
    path("studies/<slug:slug>/packages/<int:id>/download/", packages.PackageDownload.as_view()),
]

urlpatterns = [
    path("api/v1/", include(version_1)),
    # No request here matches the pages' routes, but shared code may reverse them.
    path("", include(settings.ROOT_URLCONF)),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
