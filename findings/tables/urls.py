from django.urls import include, path

from findings.tables import views

pages = [
    path("", views.findings, name="findings"),
    path("bugs/", views.bugs, name="findings-bugs"),
    path("cross/", views.cross, name="findings-cross"),
    path("tables.<str:extension>", views.download, name="findings-download"),
    path("tables/<str:table_id>/", views.table, name="findings-table"),
    path("tables/<str:table_id>/table.<str:extension>", views.download, name="findings-table-download"),
    path("tables/<str:table_id>/figure.<str:extension>", views.figure, name="findings-figure"),
]

urlpatterns = [path("studies/<slug:slug>/findings/", include(pages))]
