from django.urls import include, path

from annotations.api import annotations, assignments, decisions, exports, items, predictions, scrapes, studies

study_routes = [
    path("", studies.StudyDetail.as_view()),
    path("codebook/", studies.CodebookDetail.as_view()),
    path("items/", items.ItemList.as_view()),
    path("items/<int:id>/", items.ItemDetail.as_view()),
    path("rounds/", studies.RoundList.as_view()),
    path("rounds/<int:id>/", studies.RoundDetail.as_view()),
    path("assignments/", assignments.AssignmentList.as_view()),
    path("assignments/next/", assignments.NextAssignment.as_view()),
    path("assignments/<int:id>/", assignments.AssignmentDetail.as_view()),
    path("annotations/", annotations.AnnotationList.as_view()),
    path("annotations/<int:id>/", annotations.AnnotationDetail.as_view()),
    path("decisions/", decisions.DecisionList.as_view()),
    path("predictions/", predictions.PredictionList.as_view()),
    path("model-runs/", predictions.RunList.as_view()),
    path("model-runs/<int:id>/", predictions.RunDetail.as_view()),
    path("model-runs/<int:id>/cancel/", predictions.RunCancel.as_view()),
    path("model-runs/<int:id>/resume/", predictions.RunResume.as_view()),
    path("export/", exports.Export.as_view()),
    path("scrapes/", scrapes.ScrapeList.as_view()),
    path("scrapes/<int:id>/", scrapes.ScrapeDetail.as_view()),
    path("scrapes/<int:id>/cancel/", scrapes.ScrapeCancel.as_view()),
    path("scrapes/<int:id>/resume/", scrapes.ScrapeResume.as_view()),
    path("scrapes/<int:id>/dismiss/", scrapes.ScrapeDismiss.as_view()),
    path("selection/apply/", scrapes.SelectionApply.as_view()),
]

urlpatterns = [
    path("studies/", studies.StudyList.as_view()),
    path("studies/<slug:slug>/", include(study_routes)),
]
