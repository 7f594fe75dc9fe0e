from django.urls import path

from bugstudy.lazy_views import LazyViews

editing_views = LazyViews("annotations.studies.editing_views")

urlpatterns = [
    path("new-study/", editing_views.new, name="study-new"),
    path("studies/<slug:slug>/settings/", editing_views.settings, name="study-settings"),
]
