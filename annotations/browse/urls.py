from django.urls import path

from bugstudy.lazy_views import LazyViews

views = LazyViews("annotations.browse.views")

urlpatterns = [
    path("studies/<slug:slug>/items/", views.items, name="items"),
]
