from django.urls import include, path

from bugstudy.web.health import healthz, status

handler400 = "bugstudy.web.middleware.bad_request"
handler500 = "bugstudy.web.middleware.server_error"

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("status/", status, name="status"),
    path("accounts/", include("bugstudy.accounts.urls")),
    path("", include("annotations.urls")),
    path("", include("findings.urls")),
]
