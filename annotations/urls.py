from django.urls import include, path

from bugstudy.lazy_views import routes_of

urlpatterns = [
    *routes_of("annotations.selection.urls"),
    *routes_of("annotations.practice.urls"),
    *routes_of("annotations.studies.urls"),
    *routes_of("annotations.studies.editing_urls"),
    path("studies/<slug:slug>/rounds/", include("annotations.rounds.urls")),
    *routes_of("annotations.suggestions.urls"),
    *routes_of("annotations.imports.urls"),
    path("studies/<slug:slug>/export/", include("annotations.exports.urls")),
    path("studies/<slug:slug>/codebook/", include("annotations.codebooks.urls")),
    *routes_of("annotations.teams.urls"),
    *routes_of("annotations.browse.urls"),
    *routes_of("annotations.evidence.urls"),
    *routes_of("annotations.labelling.urls"),
    *routes_of("annotations.adjudication.urls"),
]
