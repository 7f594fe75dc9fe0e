from django.urls import path

from bugstudy.lazy_views import LazyViews

views = LazyViews("findings.paper.views")

urlpatterns = [path("paper/", views.load, name="paper-load")]
