from django.urls import path

from annotations.browse import views

urlpatterns = [
    path("studies/<slug:slug>/items/", views.items, name="items"),
]
