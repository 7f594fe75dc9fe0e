from django.urls import path

from bugstudy.lazy_views import LazyViews

views = LazyViews("findings.snapshots.views")

urlpatterns = [
    path("snapshots/", views.snapshots, name="snapshots"),
    path("compare/", views.comparison, name="comparison"),
]
