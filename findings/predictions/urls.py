from django.urls import path

from findings.predictions import views

urlpatterns = [
    path("", views.overview, name="models"),
    path("detail/", views.detail, name="model-detail"),
    path("items/", views.items, name="model-items"),
]
