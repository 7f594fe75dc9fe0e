from django.urls import path

from annotations.evidence import views

urlpatterns = [
    path("studies/<slug:slug>/items/<int:candidate_id>/evidence/", views.evidence, name="evidence"),
]
