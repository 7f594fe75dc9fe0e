from django.urls import include, path

from bugstudy.web.health import healthz, status
from bugstudy.web.manual import manual

handler400 = "bugstudy.web.middleware.bad_request"
handler500 = "bugstudy.web.middleware.server_error"

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("status/", status, name="status"),
    path("manual/<path:name>", manual, name="manual"),
    path("accounts/", include("bugstudy.accounts.urls")),
    path("", include("annotations.urls")),
    path("", include("findings.urls")),
]
