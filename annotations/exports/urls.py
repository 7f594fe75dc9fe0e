from django.urls import path

from bugstudy.lazy_views import LazyViews

views = LazyViews("annotations.exports.views")

urlpatterns = [
    path("", views.choose, name="export"),
    path("download/", views.download, name="export-download"),
]
