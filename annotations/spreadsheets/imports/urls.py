from django.urls import include, path

from annotations.spreadsheets.imports import views

in_study = [
    path("", views.upload_to_study, name="import"),
    path("file/<slug:token>/", views.mapping_in_study, name="import-mapping"),
    path("fetch/", views.fetch, name="import-fetch"),
    path("<int:import_id>/", views.report, name="import-report"),
    path("<int:import_id>/undo/", views.undo, name="import-undo"),
]

urlpatterns = [
    path("import/", views.upload, name="import-new"),
    path("import/file/<slug:token>/", views.mapping, name="import-new-mapping"),
    path("studies/<slug:slug>/import/", include(in_study)),
]
