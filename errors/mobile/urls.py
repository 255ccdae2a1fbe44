from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.access.roles import Permission
from errors.base.web.fast import FastRoute
from errors.base.web.menu import MenuItem, Section
from errors.ingest.schema import documented_intake
from errors.mobile import api as endpoints
from errors.mobile import http
from errors.mobile import pages as views
from errors.mobile.serializers import EXAMPLE, ReportedMobileLogSerializer

fast = [
    FastRoute(("POST",), "/api/v1/client-logs", http.client_logs),
    FastRoute(("OPTIONS",), "/api/v1/client-logs", http.preflight),
]

documented = [
    documented_intake(
        "client-logs",
        Permission.INGEST_MOBILE,
        summary="Store mobile logs",
        record=ReportedMobileLogSerializer,
        example=EXAMPLE,
    )
]

api = [
    path("mobile-logs", endpoints.MobileLogs.as_view()),
    path("mobile-logs/facets", endpoints.MobileFacets.as_view()),
    path("mobile-logs/<int:log_id>", endpoints.OneMobileLog.as_view()),
]

pages = [
    path("mobile-logs/", views.log_list, name="mobile-logs"),
    path("mobile-logs/<int:log_id>/", views.log_page, name="mobile-log"),
]

menu = [MenuItem(Section.FAILURES, 30, _("Mobile logs"), "smartphone", "mobile-logs", Permission.READ_LOGS)]
