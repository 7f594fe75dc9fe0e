from django.urls import path

from findings.agreement import views

urlpatterns = [
    path("", views.overview, name="agreement"),
    path("rounds/<int:round_id>/", views.round_agreement, name="round-agreement"),
    path("detail/", views.detail, name="agreement-detail"),
    path("items/", views.items, name="agreement-items"),
    path("rounds.<slug:format>", views.figure, name="agreement-figure"),
    path("kappas.json", views.download, name="agreement-json"),
]
