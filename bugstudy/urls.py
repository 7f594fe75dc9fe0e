from django.urls import include, path

from bugstudy.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("accounts/", include("bugstudy.accounts.urls")),
    path("", include("annotations.urls")),
    path("", include("findings.urls")),
]
