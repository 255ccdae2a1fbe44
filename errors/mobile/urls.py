from django.urls import path
from django.utils.translation import gettext_lazy as _

from errors.base.web.api import Router
from errors.base.web.menu import MenuItem, Section
from errors.ingest.public import PublicIngestView
from errors.ingest.views import ingest_path
from errors.mobile import pages as views
from errors.mobile.api import MobileLogViewSet
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.models import MobileLog
from errors.mobile.serializers import EXAMPLE, ReportedMobileLogSerializer

router = Router()
router.register("mobile-logs", MobileLogViewSet)

api = [
    ingest_path(
        "client-logs",
        MOBILE_LOG,
        summary="Store mobile logs",
        record=ReportedMobileLogSerializer,
        example=EXAMPLE,
        view=PublicIngestView,
    ),
    *router.urls,
]

pages = [
    path("mobile-logs/", views.log_list, name="mobile-logs"),
    path("mobile-logs/<int:log_id>/", views.log_page, name="mobile-log"),
]

menu = [MenuItem(Section.FAILURES, 30, _("Mobile logs"), "smartphone", "mobile-logs", MobileLog.access.view)]
