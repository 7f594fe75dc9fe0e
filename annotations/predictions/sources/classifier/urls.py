from django.urls import path

from annotations.predictions.sources.classifier import views

urlpatterns = [
    path("studies/<slug:slug>/agreement/suggestions/", views.overview, name="suggestion-overview"),
    path("studies/<slug:slug>/agreement/suggestions/train/", views.train, name="suggestion-train"),
    path("studies/<slug:slug>/items/<int:candidate_id>/suggestions/", views.for_item, name="suggestions"),
]
