from django.urls import path

from annotations.studies import views

urlpatterns = [
    path("new-study/", views.new, name="study-new"),
    path("studies/<slug:slug>/settings/", views.settings, name="study-settings"),
    path("studies/<slug:slug>/settings/archive/", views.archive, name="study-archive"),
    path("studies/<slug:slug>/settings/delete/", views.delete, name="study-delete"),
]
