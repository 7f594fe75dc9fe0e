from django.urls import path

from annotations.spreadsheets.exports import views

urlpatterns = [
    path("", views.choose, name="export"),
    path("benchmark/", views.benchmark, name="export-benchmark"),
    path("download/", views.download, name="export-download"),
]
