from django.urls import include, path

from bugstudy.health import healthz, status
from bugstudy.lazy_views import routes_of

handler400 = "bugstudy.failures.bad_request"
handler500 = "bugstudy.failures.server_error"

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("status/", status, name="status"),
    path("accounts/", include("bugstudy.accounts.urls")),
    *routes_of("annotations.urls"),
    *routes_of("findings.urls"),
]
