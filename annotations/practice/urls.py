from django.urls import path

from annotations.practice import views

urlpatterns = [
    path("practice/", views.start, name="practice"),
    path("studies/<slug:slug>/finish-practice/", views.finish, name="practice-finish"),
    path("studies/<slug:slug>/restart-practice/", views.restart, name="practice-restart"),
]
