from django.urls import include, path

urlpatterns = [
    path("", include("annotations.studies.urls")),
]
