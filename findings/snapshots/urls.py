from django.urls import path

from findings.snapshots import views

urlpatterns = [
    path("snapshots/", views.snapshots, name="snapshots"),
    path("compare/", views.comparison, name="comparison"),
]
