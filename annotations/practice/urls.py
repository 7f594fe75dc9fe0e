from django.urls import path

from bugstudy.lazy_views import LazyViews

views = LazyViews("annotations.practice.views")

urlpatterns = [
    path("practice/", views.start, name="practice"),
    path("studies/<slug:slug>/finish-practice/", views.finish, name="practice-finish"),
]
