from django.urls import path

from findings.paper import views

urlpatterns = [path("paper/", views.load, name="paper-load")]
