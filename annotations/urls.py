from django.urls import include, path

urlpatterns = [
    path("", include("annotations.practice.urls")),
    path("", include("annotations.studies.urls")),
]
