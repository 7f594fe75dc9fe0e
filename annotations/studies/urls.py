from django.urls import path

from bugstudy.lazy_views import LazyViews

views = LazyViews("annotations.studies.views")

urlpatterns = [
    path("", views.home, name="home"),
    path("studies/<slug:slug>/", views.overview, name="study"),
]
