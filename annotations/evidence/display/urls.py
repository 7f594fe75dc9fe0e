from django.urls import path

from annotations.evidence.display import views

urlpatterns = [
    path("studies/<slug:slug>/items/<int:candidate_id>/evidence/", views.evidence, name="evidence"),
    path("studies/<slug:slug>/items/<int:candidate_id>/evidence/fetch/", views.fetch, name="evidence-fetch"),
    path(
        "studies/<slug:slug>/items/<int:candidate_id>/evidence/fetch/<int:job_id>/",
        views.fetch_progress,
        name="evidence-fetch-progress",
    ),
]
