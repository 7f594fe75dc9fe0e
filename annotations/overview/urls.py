from django.urls import path

from annotations.overview import views

urlpatterns = [
    path("", views.home, name="home"),
    path("studies/<slug:slug>/", views.overview, name="study"),
]
